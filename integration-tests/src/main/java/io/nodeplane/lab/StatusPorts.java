package io.nodeplane.lab;

/** What the proxy on a node says about itself, on its usual ports. */
public record StatusPorts(Host node) {
    /** The status of a health route, or 0 if there is no answer. */
    public int health(String path) {
        return node.get("127.0.0.1", 10256, path).status();
    }

    public Host.Page metrics() {
        return node.get("127.0.0.1", 10249, "/metrics");
    }

    /** The sum of the samples whose name and labels start with the prefix. */
    public static double sum(String metrics, String prefix) {
        return metrics.lines()
                .filter(line -> line.startsWith(prefix))
                .mapToDouble(line -> Double.parseDouble(line.substring(line.lastIndexOf(' '))))
                .sum();
    }
}
