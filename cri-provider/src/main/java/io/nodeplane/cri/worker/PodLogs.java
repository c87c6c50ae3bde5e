package io.nodeplane.cri.worker;

import io.nodeplane.agent.host.PodFolders;
import io.nodeplane.agent.task.Job;
import io.nodeplane.cri.log.LogRotation;
import io.nodeplane.cri.runtime.ContainerAttempt;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;

/** Has the logs of all running containers rotated. */
public record PodLogs(PodWorkers pods, PodFolders folders, LogRotation rotation) {

    public void rotateDue() throws IOException, InterruptedException {
        List<Job.Work> due = new ArrayList<>();
        for (PodWorker worker : pods.all()) {
            PodReport report = worker.report();
            for (ContainerAttempt attempt : report.state().attempts()) {
                Path live = folders.log(report.pod(), attempt.name(), attempt.number());
                if (attempt.isRunning() && rotation.isDue(live)) {
                    due.add(() -> rotation.rotate(attempt.id(), live));
                }
            }
        }
        Job.all(due);
    }
}
