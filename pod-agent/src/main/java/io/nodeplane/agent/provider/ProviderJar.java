package io.nodeplane.agent.provider;

import io.nodeplane.agent.host.Directories;
import io.nodeplane.agent.task.Failures;
import io.nodeplane.provider.PodProvider;
import java.io.IOException;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.ServiceLoader;
import java.util.jar.JarFile;
import java.util.zip.ZipException;

/** Finds a provider in a jar. It sees the JDK, the provider API and the Kubernetes model, and none of the rest of nodeplane. */
public final class ProviderJar {
    private static final String FLAG = "--pod-provider-path: ";
    private static final List<String> SHARED = List.of("io.nodeplane.provider.", "io.fabric8.kubernetes.api.");

    private ProviderJar() {}

    /** The path is a jar, or a folder of jars. None of their code runs before the provider is started. */
    public static PodProvider load(Path path, String name) throws IOException {
        ClassLoader loader = new URLClassLoader("pod-provider", jarsAt(path), new SharedClasses());
        return new GuardedProvider(name, loader, () -> {
            List<String> found = new ArrayList<>();
            for (PodProvider provider : ServiceLoader.load(PodProvider.class, loader)) {
                if (name.equals(provider.name())) {
                    return provider;
                }
                found.add(provider.name());
            }
            throw new IOException(FLAG
                    + path
                    + (found.isEmpty()
                            ? " has no provider; list its class in META-INF/services/" + PodProvider.class.getName()
                            : " has no provider named " + name + ", only " + String.join(", ", found)));
        });
    }

    private static URL[] jarsAt(Path path) throws IOException {
        List<URL> urls = new ArrayList<>();
        List<Path> jars = Files.isDirectory(path)
                ? Directories.list(path).stream()
                        .filter(file -> file.toString().endsWith(".jar"))
                        .sorted()
                        .toList()
                : List.of(path);
        for (Path jar : jars) {
            try {
                // The class loader would pass over a file that it cannot open, and say nothing.
                new JarFile(jar.toFile()).close();
            } catch (ZipException e) {
                throw new IOException(FLAG + jar + " is not a jar", e);
            } catch (IOException e) {
                throw new IOException(FLAG + Failures.describe(e), e);
            }
            urls.add(jar.toUri().toURL());
        }
        return urls.toArray(URL[]::new);
    }

    private static final class SharedClasses extends ClassLoader {
        SharedClasses() {
            super(ClassLoader.getPlatformClassLoader());
        }

        @Override
        protected Class<?> findClass(String name) throws ClassNotFoundException {
            if (SHARED.stream().noneMatch(name::startsWith)) {
                throw new ClassNotFoundException(name);
            }
            return PodProvider.class.getClassLoader().loadClass(name);
        }
    }
}
