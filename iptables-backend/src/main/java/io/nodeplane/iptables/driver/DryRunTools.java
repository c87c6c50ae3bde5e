package io.nodeplane.iptables.driver;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import io.nodeplane.core.net.IpFamily;
import io.nodeplane.iptables.rule.Hook;
import io.prometheus.metrics.model.registry.PrometheusRegistry;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.util.List;

/** Tools with no kernel behind them: the tables read as empty, and each restore is printed. */
public record DryRunTools(IpFamily family, Flavor flavor, OutputStream out) implements Iptables {
    @FunctionalInterface
    public interface Writes {
        void to(Driver driver) throws IOException;
    }

    /** The lines that {@code iptables-restore --noflush} would get. */
    public static List<String> print(IpFamily family, Writes writes) throws IOException {
        ByteArrayOutputStream script = new ByteArrayOutputStream();
        writes.to(new Driver(
                new DryRunTools(family, Flavor.LEGACY, script), new IptablesMetrics(new PrometheusRegistry())));
        return script.toString(ISO_8859_1).lines().toList();
    }

    @Override
    public TableReader tables() {
        return _ -> {};
    }

    @Override
    public void restore(byte[] script, int length) throws IOException {
        out.write(script, 0, length);
    }

    @Override
    public void deleteByHandle(Hook hook) {
        throw new IllegalStateException("empty tables have no rule to delete");
    }

    @Override
    public void moveByHandle(Hook hook, int after) {
        throw new IllegalStateException("in empty tables every hook goes to the top");
    }

    @Override
    public TableGeneration stamp() {
        return (_, _, _) -> 0;
    }
}
