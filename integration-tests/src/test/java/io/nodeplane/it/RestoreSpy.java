package io.nodeplane.it;

import io.nodeplane.lab.Scratch;
import io.nodeplane.lab.Variant;
import java.nio.file.Path;
import java.util.List;

/** Stands before the real iptables-restore on the proxy's PATH, to see what it writes or to make it fail. */
final class RestoreSpy {
    private final Path folder = Scratch.folder("spy");

    RestoreSpy(Variant variant) {
        variant.standInForRestores(folder, real -> """
                real=%2$s input=%1$s/script.$$
                trap 'rm -f $input' EXIT
                cat >$input
                if grep -q '^-S ' $input; then
                  if [ -e %1$s/before-reads ]; then . %1$s/before-reads; fi
                else
                  if [ -e %1$s/fault ]; then . %1$s/fault; fi
                  { echo "# restore"; cat $input; } >>%1$s/input
                fi
                $real "$@" <$input
                """.formatted(folder, real));
    }

    /** Puts the spy first on the PATH of a command that {@link Variant} made. */
    List<String> watching(List<String> command) {
        return Variant.firstOnPath(folder, command);
    }

    /** All that was written since the last call. */
    String take() {
        String input = Scratch.read(folder.resolve("input"));
        Scratch.write(folder.resolve("input"), "");
        return input;
    }

    void breakRestores() {
        inject("echo 'made to fail' >&2; exit 4");
    }

    /** Fails as the tools do when the kernel turns a rule down. */
    void refuseRulesWith(String text) {
        inject("if grep -qF -- '" + text + "' $input; then echo 'line 2 failed' >&2; exit 1; fi");
    }

    void hangOnRulesWith(String text) {
        inject("if grep -qF -- '" + text + "' $input; then sleep 600; fi");
    }

    /** The next restore ignores SIGTERM and never ends, nor does its child. */
    void hangOnce() {
        inject("rm " + folder + "/fault; trap '' TERM; sleep 600; exit 0");
    }

    /** The next restore of two tables is killed between their commits. */
    void killHalfWayOnce() {
        inject("if [ $(grep -c COMMIT $input) -gt 1 ]; then rm " + folder
                + "/fault; sed /^COMMIT/q $input | $real \"$@\"; kill -9 $$; fi");
    }

    /** Runs just before each restore that only prints chains. Its commands are in the file {@code $input}. */
    void beforeEachRead(String script) {
        Scratch.write(folder.resolve("before-reads"), script + "\n");
    }

    void mendRestores() {
        inject("");
    }

    private void inject(String script) {
        Scratch.write(folder.resolve("fault"), script + "\n");
    }
}
