package io.nodeplane.cri.plugin;

import java.io.IOException;
import java.nio.file.Path;
import java.util.List;

/** Takes on the plugins of one type, such as CSI drivers. */
@FunctionalInterface
public interface PluginHandler {
    /** Returns what deregisters the plugin. The message of an exception goes to the plugin. */
    Runnable register(String name, Path endpoint, List<String> versions) throws IOException, InterruptedException;
}
