package io.nodeplane.it;

import static org.assertj.core.api.Assertions.assertThat;

import io.nodeplane.lab.Namespace;
import io.nodeplane.lab.Scratch;
import io.nodeplane.lab.Shell;
import io.nodeplane.lab.Variant;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.json.JsonMapper;

/** Runs the subcommands on a node, as its operator would. */
record Operator(Variant variant, Namespace node) {
    static final int NO_ANSWER = 1;
    static final int SOMETHING_IS_WRONG = 3;

    record Said(int status, String out, String err) {
        JsonNode json() {
            return JsonMapper.shared().readTree(out);
        }

        /** With each run of spaces as one, so that a test need not know the width of a column. */
        List<String> lines() {
            return out.lines().map(line -> line.strip().replaceAll(" +", " ")).toList();
        }

        Said expect(int expected) {
            assertThat(status).as(out + err).isEqualTo(expected);
            return this;
        }

        void expectOneErrorLine(String text) {
            expect(NO_ANSWER);
            assertThat(out).isEmpty();
            assertThat(err.lines())
                    .singleElement()
                    .asString()
                    .startsWith("nodeplane: ")
                    .contains(text);
        }
    }

    Said run(String... arguments) {
        return runUnder(List.of(), arguments);
    }

    /** The wrapper is a command that runs its further arguments. */
    Said runUnder(List<String> wrapper, String... arguments) {
        Path errors = Scratch.folder("stderr").resolve("text");
        Shell.Result result = node.attempt(Stream.of(
                        List.of("sh", "-c", "exec \"$@\" 2>" + errors, "sh"),
                        wrapper,
                        variant.bareCommand(List.of(arguments)))
                .flatMap(List::stream)
                .toList());
        return new Said(result.status(), result.output(), Scratch.read(errors));
    }
}
