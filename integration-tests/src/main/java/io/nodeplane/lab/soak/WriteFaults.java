package io.nodeplane.lab.soak;

import io.nodeplane.lab.Daemon;
import io.nodeplane.lab.Interference;
import io.nodeplane.lab.Wait;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.function.LongConsumer;

/** Faults that keep the proxy from writing to the kernel for a while. */
final class WriteFaults {
    /** Longer than the 5 s for which the proxy lets a restore wait for the lock. */
    private static final Duration LOCK = Duration.ofSeconds(6);

    private static final Duration SPELL = Duration.ofMillis(1500);

    /** The proxy's first deadline of 15 s, with room for a busy machine. */
    private static final Duration LONGEST_HANG = Duration.ofSeconds(25);

    private final Subject proxy;
    private final Witness witness;
    private final Flushes flushes;
    private boolean hasHung;

    WriteFaults(Subject proxy, Witness witness, Flushes flushes) {
        this.proxy = proxy;
        this.witness = witness;
        this.flushes = flushes;
    }

    List<Fault> faults() {
        Fault overrun = new Fault("netlink overruns", () -> failNetlink("recvfrom", "ENOBUFS"));
        if (proxy.variant.nftables()) {
            return List.of(overrun, new Fault("the kernel is out of memory", () -> failNetlink("sendto", "ENOMEM")));
        }
        List<Fault> faults = new ArrayList<>(List.of(
                new Fault("restore fails", () -> sabotage(Saboteur.Trick.FAIL, _ -> Wait.pause(SPELL))),
                new Fault("restore is killed", () -> sabotage(Saboteur.Trick.DIE, _ -> {})),
                new Fault("restore hangs", true, () -> sabotage(Saboteur.Trick.HANG, this::outlastHang)),
                overrun));
        if (proxy.variant.tools().equals("legacy")) {
            faults.add(new Fault("xtables lock is held", this::holdLock));
        }
        return faults;
    }

    private Duration sabotage(Saboteur.Trick trick, LongConsumer meanwhile) {
        proxy.saboteur.play(trick);
        provokeRestore("");
        meanwhile.accept(proxy.saboteur.awaitVictim());
        proxy.saboteur.behave();
        return recovery();
    }

    /** The proxy doubles its deadline after a hang, so only the first has to be ended by it. */
    private void outlastHang(long pid) {
        ProcessHandle.of(pid).ifPresent(restore -> {
            if (!Wait.atMost(LONGEST_HANG, () -> !restore.isAlive()) && !hasHung) {
                throw new IllegalStateException("a restore has hung for " + LONGEST_HANG.toSeconds() + " s");
            }
            restore.destroyForcibly();
        });
        hasHung = true;
    }

    private Duration holdLock() {
        try (Daemon holder = Interference.holdXtablesLock(LOCK)) {
            provokeRestore("env XTABLES_LOCKFILE=/run/holder.lock ");
            holder.awaitExit();
        }
        return recovery();
    }

    /** The JVM uses read(2) and write(2) on its TCP sockets, so only netlink is hit. */
    private Duration failNetlink(String call, String error) {
        try (Daemon strace = Interference.failSystemCall(proxy.pid(), call, error)) {
            witness.change();
            Patience.await("the proxy to use netlink", () -> strace.log().contains("(INJECTED)"));
            Wait.pause(SPELL);
        }
        return witness.awaitLastChange();
    }

    /** In IPVS mode no change of a Service needs a restore, but a flush does. */
    private void provokeRestore(String prefix) {
        if (proxy.variant.ipvs()) {
            proxy.run(prefix + proxy.iptables(false) + " -w -F");
        }
        witness.change();
    }

    private Duration recovery() {
        return witness.awaitLastChange().plus(flushes.awaitIpv4Rules());
    }
}
