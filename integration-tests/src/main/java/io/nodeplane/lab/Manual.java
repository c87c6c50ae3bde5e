package io.nodeplane.lab;

import java.nio.file.Path;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;

/** A page of the manual, whose commands the tests run as they are written. */
public record Manual(Path page) {
    public static final Manual INSTALL = new Manual(Path.of("docs/install.md"));
    public static final Manual MIGRATING = new Manual(Path.of("docs/migrating.md"));
    public static final Manual RUNNING = new Manual(Path.of("docs/running.md"));
    public static final Manual PROVIDERS = new Manual(Path.of("docs/providers.md"));
    public static final Manual KUBEADM = new Manual(Path.of("docs/kubeadm.md"));

    private static final Pattern BLOCK = Pattern.compile("(?s)```sh\n(.*?)```");

    /** The shell blocks from a heading to the next one of any level. */
    public String commands(String heading) {
        Matcher section = Pattern.compile("(?ms)^#+ " + Pattern.quote(heading) + "\n(.*?)(^#+ |\\z)")
                .matcher(Scratch.read(page));
        String commands = BLOCK.matcher(section.find() ? section.group(1) : "")
                .results()
                .map(block -> block.group(1))
                .collect(Collectors.joining());
        if (commands.isEmpty()) {
            throw new IllegalStateException(page + " has no commands under \"" + heading + '"');
        }
        return commands;
    }
}
