package io.nodeplane.agent.pod;

import io.nodeplane.agent.cri.Run;
import io.nodeplane.agent.host.PodFolders;
import io.nodeplane.agent.log.LogRotation;
import io.nodeplane.agent.task.Job;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;

/** Has the logs of all running containers rotated. */
public record PodLogs(Pods pods, PodFolders folders, LogRotation rotation) {

    public void rotateDue() throws IOException, InterruptedException {
        List<Job.Work> due = new ArrayList<>();
        for (PodWorker worker : pods.workers()) {
            PodReport report = worker.report();
            for (Run run : report.state().runs()) {
                Path live = folders.log(report.pod(), run.name(), run.attempt());
                if (run.isRunning() && rotation.isDue(live)) {
                    due.add(() -> rotation.rotate(run.id(), live));
                }
            }
        }
        Job.all(due);
    }
}
