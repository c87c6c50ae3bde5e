package io.nodeplane.iptables.driver;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import io.nodeplane.iptables.rule.Chain;
import io.nodeplane.iptables.rule.ChainId;
import io.nodeplane.iptables.rule.Hook;
import io.nodeplane.iptables.rule.Rule;
import io.nodeplane.iptables.rule.Table;
import java.io.IOException;
import java.util.Arrays;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Turns a sequence of edits into as few restores as the tools like, through one reused buffer. */
final class RestoreScript {
    private static final int USUAL_SIZE = 64 * 1024;

    private final Iptables tools;
    private byte[] buffer = new byte[USUAL_SIZE];
    private int length;
    private int chains;
    private @Nullable Table open;

    RestoreScript(Iptables tools) {
        this.tools = tools;
    }

    /** Forgets whatever a failed transaction left. */
    void reset() {
        length = 0;
        chains = 0;
        open = null;
    }

    /** Replaces the chains, which are of one table and may jump to each other, in one commit. */
    void write(List<Chain> together) throws IOException {
        makeRoom(together.size());
        for (Chain chain : together) {
            empty(chain.id());
        }
        for (Chain chain : together) {
            chain.rules().forEach(rule -> edit("-A ", chain.id(), rule));
        }
    }

    /** Deletes chains that nothing else jumps to. They may jump to each other, so all are emptied first. */
    void delete(List<ChainId> doomed) throws IOException {
        for (ChainId chain : doomed) {
            makeRoom(1);
            empty(chain);
        }
        for (ChainId chain : doomed) {
            makeRoom(1);
            enter(chain.table());
            append("-X ").append(chain.name()).append("\n");
        }
    }

    void insert(HookOrder.Insertion insertion) {
        ChainId chain = insertion.hook().builtIn();
        enter(chain.table());
        append("-I " + chain.name() + " " + (insertion.after() + 1) + " "
                + insertion.hook().rule().text() + "\n");
    }

    void remove(Hook hook) {
        edit("-D ", hook.builtIn(), hook.rule());
    }

    /** Runs what has been collected. With nothing collected, no process starts. */
    void run() throws IOException {
        if (length > 0) {
            append("COMMIT\n");
            tools.restore(buffer, length);
        }
        reset();
    }

    /** Gives back the memory that an unusually large transaction took. */
    void shrink() {
        if (buffer.length > USUAL_SIZE) {
            buffer = new byte[USUAL_SIZE];
        }
    }

    private void makeRoom(int more) throws IOException {
        if (chains > tools.flavor().chainsPerRestore - more) {
            run();
        }
        chains += more;
    }

    /** With {@code --noflush}, declaring a chain creates it or empties it, and leaves all others alone. */
    private void empty(ChainId chain) {
        enter(chain.table());
        append(":").append(chain.name()).append(" - [0:0]\n");
    }

    private void edit(String command, ChainId chain, Rule rule) {
        enter(chain.table());
        append(command).append(chain.name()).append(" ").append(rule.text()).append("\n");
    }

    private void enter(Table table) {
        if (open != table) {
            append(open == null ? "*" : "COMMIT\n*").append(table.toString()).append("\n");
            open = table;
        }
    }

    private RestoreScript append(String text) {
        if (buffer.length - length < text.length()) {
            buffer = Arrays.copyOf(buffer, 2 * (length + text.length()));
        }
        System.arraycopy(text.getBytes(ISO_8859_1), 0, buffer, length, text.length());
        length += text.length();
        return this;
    }
}
