package io.nodeplane.cri.csi;

import io.nodeplane.agent.task.Job;
import io.nodeplane.cri.grpc.RpcException;
import java.io.IOException;

/** The rule for when a call must be undone. */
final class CsiCalls {
    private CsiCalls() {}

    /**
     * Makes a call whose record has been written. The record stays, and with it the duty to undo the call, unless this was
     * the first attempt and the driver has refused it for certain.
     */
    static void recorded(boolean firstAttempt, Job.Work call, Job.Work removeRecord)
            throws IOException, InterruptedException {
        try {
            call.run();
        } catch (RpcException e) {
            if (firstAttempt && !e.leavesOutcomeUnknown()) {
                try {
                    removeRecord.run();
                } catch (IOException stillThere) {
                    e.addSuppressed(stillThere);
                }
            }
            throw e;
        }
    }
}
