package io.nodeplane.agent.config;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.fabric8.kubernetes.api.model.Quantity;
import io.nodeplane.agent.spec.Amounts;
import io.nodeplane.document.Document;
import io.nodeplane.document.GoDuration;
import io.nodeplane.document.YamlFile;
import java.io.IOException;
import java.net.InetAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.function.Function;

/** The file's fields, and checks that blame a wrong value on its line. */
final class ConfigFile {
    final KubeletConfiguration fields;
    private final Path folder;
    private final Document document;
    private final Consumer<String> warnings;

    /** With no name, every field has its default. */
    ConfigFile(String name, Consumer<String> warnings) throws IOException {
        this.warnings = warnings;
        this.folder = Path.of(name).toAbsolutePath().resolveSibling("");
        if (name.isEmpty()) {
            document = YamlFile.read("the defaults", "{}".getBytes(UTF_8)).getFirst();
            fields = new KubeletConfiguration();
            return;
        }
        document = YamlFile.readOne(Path.of(name));
        require(
                document.text("kind").equals(KubeletConfiguration.KIND),
                "kind",
                "must be " + KubeletConfiguration.KIND);
        require(
                document.text("apiVersion").equals(KubeletConfiguration.API_VERSION),
                "apiVersion",
                "must be " + KubeletConfiguration.API_VERSION);
        fields = document.bindStrictly(
                KubeletConfiguration.class,
                warning -> warnings.accept(warning.replace("unknown field", "not supported")));
    }

    void warn(String field, String problem) {
        warnings.accept(String.valueOf(wrong(field, problem).getMessage()));
    }

    IOException wrong(String field, String problem) {
        return document.problem(field, problem);
    }

    void require(boolean holds, String field, String problem) throws IOException {
        if (!holds) {
            throw wrong(field, problem);
        }
    }

    int within(int least, int most, int value, String field) throws IOException {
        require(
                value >= least && value <= most,
                field,
                "must be " + (most == Integer.MAX_VALUE ? "at least " + least : "from " + least + " to " + most));
        return value;
    }

    Duration period(Function<KubeletConfiguration, GoDuration> getter, String field) throws IOException {
        Duration period = getter.apply(fields)
                .orIfZero(getter.apply(new KubeletConfiguration()))
                .value();
        require(!period.isNegative(), field, "must not be negative");
        return period;
    }

    /** A relative path is relative to the file. */
    Optional<Path> path(String text) {
        return text.isEmpty()
                ? Optional.empty()
                : Optional.of(folder.resolve(text).normalize());
    }

    Optional<Path> readable(String text, String field) throws IOException {
        Optional<Path> file = path(text);
        require(file.stream().allMatch(Files::isReadable), field, "cannot read " + text + "; check the path");
        return file;
    }

    long quantity(String resource, String text, String field) throws IOException {
        try {
            long amount = Amounts.amountOf(resource, Quantity.parse(text));
            require(amount >= 0, field, "must not be negative");
            return amount;
        } catch (IllegalArgumentException | ArithmeticException _) {
            throw wrong(field, '"' + text + "\" is not a quantity such as 100Mi");
        }
    }

    InetAddress address(String text, String field) throws IOException {
        try {
            return InetAddress.ofLiteral(text);
        } catch (IllegalArgumentException _) {
            throw wrong(field, '"' + text + "\" is not an IP address");
        }
    }
}
