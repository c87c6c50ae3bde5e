package io.nodeplane.it.upgrade;

import static org.assertj.core.api.Assertions.assertThat;

import io.nodeplane.lab.Host;
import io.nodeplane.lab.node.Documents;
import java.util.Collection;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.Function;
import java.util.regex.Pattern;
import tools.jackson.databind.JsonNode;

/** What a build offers to operators and their scripts, one line for each item. */
public final class Surface {
    private static final Pattern LABEL = Pattern.compile("[{,](\\w+)=\"(?:[^\"\\\\]|\\\\.)*+\"");

    private final Set<String> items = new TreeSet<>();

    public Set<String> items() {
        return Set.copyOf(items);
    }

    public void add(String item) {
        items.add(item);
    }

    /** Adds a route's status, and the metrics or the JSON fields of its answer. */
    public void addPage(int port, String path, Host.Page page) {
        String route = port + " " + path;
        add(route + ": status " + page.status());
        if (page.body().startsWith("# HELP ")) {
            page.body().lines().forEach(line -> addMetric(route, line));
        } else if (page.body().startsWith("{")) {
            addFields(route, page.body());
        }
    }

    /** Asks for each path, and adds those that are routes. */
    public void addRoutes(int port, Collection<String> paths, Function<String, Host.Page> get) {
        for (String path : paths) {
            Host.Page page = get.apply(path);
            assertThat(page.status())
                    .as("GET %s on port %s: %s", path, port, page.body())
                    .isNotZero();
            if (page.status() != 404) {
                addPage(port, path, page);
            }
        }
    }

    /** Adds the path of each field in a JSON or YAML document. */
    public void addFields(String where, String document) {
        addFields(where + ": field ", Documents.parse(document));
    }

    /** Those of the paths that were routes on the port. */
    public List<String> routesAmong(int port, Collection<String> paths) {
        return paths.stream()
                .filter(path -> items.stream().anyMatch(item -> item.startsWith(port + " " + path + ": ")))
                .toList();
    }

    public void assertStillOfferedBy(Surface successor) {
        assertThat(items.stream().filter(item -> !successor.items.contains(item)))
                .as("what the release offers and the current build does not, of %s items", items.size())
                .isEmpty();
    }

    private void addFields(String prefix, JsonNode node) {
        if (node.isArray()) {
            node.forEach(element -> addFields(prefix, element));
        }
        node.properties().forEach(field -> {
            add(prefix + "." + field.getKey());
            addFields(prefix + "." + field.getKey(), field.getValue());
        });
    }

    private void addMetric(String route, String line) {
        if (line.startsWith("# TYPE ")) {
            add(route + ": type " + line.substring("# TYPE ".length()));
        } else if (!line.startsWith("#")) {
            String name = line.split("[{ ]", 2)[0];
            add(route + ": metric " + name);
            LABEL.matcher(line).results().forEach(label -> add(route + ": label " + name + "{" + label.group(1) + "}"));
        }
    }
}
