package io.nodeplane.daemon;

import static java.nio.charset.StandardCharsets.US_ASCII;

import io.nodeplane.iptables.driver.Iptables;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Other programs choose nft or legacy tools by where they find this chain. The kubelet writes it, so the agent must. */
final class ToolsHint {
    private static final Logger log = LoggerFactory.getLogger(ToolsHint.class);
    private static final byte[] SCRIPT = "*mangle\n:KUBE-IPTABLES-HINT - [0:0]\nCOMMIT\n".getBytes(US_ASCII);
    private static final Duration PERIOD = Duration.ofMinutes(5);

    private ToolsHint() {}

    /** Writes it again and again, in case a firewall reload has removed it. */
    static void keep(List<Iptables> families) throws InterruptedException {
        while (true) {
            for (Iptables tools : families) {
                try {
                    tools.restore(SCRIPT, SCRIPT.length);
                } catch (IOException e) {
                    log.warn("Cannot write the chain KUBE-IPTABLES-HINT: {}", e.getMessage());
                }
            }
            Thread.sleep(PERIOD);
        }
    }
}
