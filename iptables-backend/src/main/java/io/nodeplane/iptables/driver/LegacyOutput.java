package io.nodeplane.iptables.driver;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.util.stream.Collectors.toSet;

import io.nodeplane.iptables.rule.ChainId;
import io.nodeplane.iptables.rule.Rule;
import io.nodeplane.iptables.rule.Table;
import java.io.BufferedReader;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.InputStreamReader;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;

/** What the legacy tools have printed, which ends in the middle of a rule if they lack its extension's library. */
final class LegacyOutput {
    private static final String MISSING_LIBRARY = "Can't find library";

    private LegacyOutput() {}

    static Command.Result save(Command saver, String table) throws IOException {
        return saver.run(List.of("-t", table));
    }

    /** Whether the tools stopped at a rule whose extension library they lack. Throws on any other failure. */
    static boolean stoppedAtARule(Command.Result result) throws IOException {
        if (lacksALibrary(result)) {
            return true;
        }
        result.orThrow();
        return false;
    }

    static boolean lacksALibrary(Command.Result result) {
        return result.status() != 0 && result.errors().contains(MISSING_LIBRARY);
    }

    static Set<String> chainsIn(Command.Result save) throws IOException {
        return linesOf(lacksALibrary(save) ? save : save.orThrow())
                .filter(line -> line.startsWith(":"))
                .map(LegacyOutput::chainDeclaredBy)
                .collect(toSet());
    }

    static String chainDeclaredBy(String line) {
        return line.substring(1).split(" ", 2)[0];
    }

    static Stream<String> linesOf(Command.Result result) {
        return new BufferedReader(new InputStreamReader(result.output(), ISO_8859_1)).lines();
    }

    static InputStream wholeLinesOf(Command.Result result) {
        String text = result.text();
        return new ByteArrayInputStream(text.getBytes(ISO_8859_1), 0, text.lastIndexOf('\n') + 1);
    }

    static ChainId unfinishedChainOf(Table table, Command.Result result) throws IOException {
        String[] words = unfinishedLineOf(result).split(" ", -1);
        if (words.length < 2 || !words[0].equals("-A")) {
            throw new IOException(result.program() + " stopped outside a rule: "
                    + result.errors().strip());
        }
        return new ChainId(table, words[1]);
    }

    static Rule unfinishedRuleIn(Command.Result result) {
        return Rule.outline((unfinishedLineOf(result) + result.errors()).getBytes(ISO_8859_1), "", "");
    }

    private static String unfinishedLineOf(Command.Result result) {
        String text = result.text();
        return text.substring(text.lastIndexOf('\n') + 1);
    }
}
