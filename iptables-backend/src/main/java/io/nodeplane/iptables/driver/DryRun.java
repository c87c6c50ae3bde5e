package io.nodeplane.iptables.driver;

import io.nodeplane.core.net.IpFamily;
import io.nodeplane.iptables.rule.Hook;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;

/** Tools with no kernel behind them: the tables read as empty, and each restore is printed. */
public record DryRun(IpFamily family, Flavor flavor, OutputStream out) implements Iptables {
    @Override
    public InputStream save() {
        return InputStream.nullInputStream();
    }

    @Override
    public void restore(byte[] script, int length) throws IOException {
        out.write(script, 0, length);
    }

    @Override
    public boolean contains(Hook hook) {
        return true;
    }

    @Override
    public Stamp stamp() {
        return (_, _, _) -> 0;
    }
}
