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

/** Turns a sequence of edits into as few restores as the tools' batch limits allow, through one reused buffer. */
final class RestoreScript {
    private static final int USUAL_SIZE = 64 * 1024;

    private final Iptables tools;
    private final Restorer restorer;
    private byte[] buffer = new byte[USUAL_SIZE];
    private int length;
    private int chains;
    private int rules;
    private @Nullable Table open;

    @FunctionalInterface
    interface Restorer {
        void restore(byte[] script, int length) throws IOException;
    }

    RestoreScript(Iptables tools) {
        this(tools, tools::restore);
    }

    RestoreScript(Iptables tools, Restorer restorer) {
        this.tools = tools;
        this.restorer = restorer;
    }

    /** Forgets whatever a failed transaction left. */
    void reset() {
        length = 0;
        chains = 0;
        rules = 0;
        open = null;
    }

    /** Replaces chains of one table, each of which comes after those that it jumps to. If they fit, that is one commit. */
    void write(List<Chain> together) throws IOException {
        if (!hasRoom(
                together.size(),
                together.stream().mapToInt(chain -> chain.rules().size()).sum())) {
            run();
        }
        for (Chain chain : together) {
            makeRoom(chain.rules().size());
            empty(chain.id());
            chain.rules().forEach(rule -> edit("-A ", chain.id(), rule));
        }
    }

    /** Deletes chains that nothing else jumps to. They may jump to each other, so all are emptied first. */
    void delete(List<ChainId> doomed) throws IOException {
        for (ChainId chain : doomed) {
            makeRoom(0);
            empty(chain);
        }
        for (ChainId chain : doomed) {
            makeRoom(0);
            enter(chain.table());
            append("-X ").append(chain.name()).append("\n");
        }
    }

    void insert(List<HookOrder.Insertion> insertions) throws IOException {
        if (tools.flavor() == Flavor.NFT && insertions.stream().anyMatch(insertion -> insertion.after() > 0)) {
            insertions.forEach(insertion ->
                    edit("-A ", insertion.hook().builtIn(), insertion.hook().rule()));
            run();
            for (HookOrder.Insertion insertion : insertions) {
                tools.moveByHandle(insertion.hook(), insertion.after());
            }
            return;
        }
        for (HookOrder.Insertion insertion : insertions) {
            ChainId chain = insertion.hook().builtIn();
            enter(chain.table());
            append("-I " + chain.name() + " " + (insertion.after() + 1) + " "
                    + insertion.hook().rule().text() + "\n");
        }
    }

    void remove(List<Hook> hooks) throws IOException {
        for (Hook hook : hooks) {
            if (tools.flavor() == Flavor.NFT) {
                run();
                tools.deleteByHandle(hook);
            } else {
                edit("-D ", hook.builtIn(), hook.rule());
            }
        }
    }

    /** Runs what has been collected. With nothing collected, no process starts. */
    void run() throws IOException {
        commit();
        if (length > 0) {
            restorer.restore(buffer, length);
        }
        reset();
    }

    /** Gives back the memory that an unusually large transaction took. */
    void shrink() {
        if (buffer.length > USUAL_SIZE) {
            buffer = new byte[USUAL_SIZE];
        }
    }

    private boolean hasRoom(int moreChains, int moreRules) {
        return chains <= tools.flavor().chainsPerRestore - moreChains
                && rules <= tools.flavor().rulesPerRestore - moreRules;
    }

    /** Runs the pending restore first if one more chain with this many rules would not fit. */
    private void makeRoom(int itsRules) throws IOException {
        if (!hasRoom(1, itsRules)) {
            run();
        }
        chains++;
        rules += itsRules;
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
            commit();
            append("*").append(table.toString()).append("\n");
            open = table;
        }
    }

    private void commit() {
        if (open != null) {
            append("COMMIT\n");
            open = null;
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
