package io.nodeplane.agent.server;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.nodeplane.agent.host.Directories;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.net.URLEncoder;
import java.nio.file.FileSystemException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;

/** The route {@code /logs/}: the files of the machine's log folder. */
record SystemLogs(Path folder) {
    void serve(Exchange exchange, List<String> segments) throws IOException {
        Path path = find(segments);
        if (Files.isDirectory(path)) {
            StringBuilder page = new StringBuilder("<!doctype html>\n<pre>\n");
            for (Path entry : Directories.list(path).stream().sorted().toList()) {
                String name = Directories.nameOf(entry);
                String slash = Files.isDirectory(entry) ? "/" : "";
                page.append("<a href=\"%s\">%s</a>\n"
                        .formatted(
                                URLEncoder.encode(name, UTF_8).replace("+", "%20") + slash,
                                name.replace("&", "&amp;").replace("<", "&lt;") + slash));
            }
            exchange.send(
                    200,
                    "text/html; charset=utf-8",
                    page.append("</pre>\n").toString().getBytes(UTF_8));
        } else {
            try (InputStream file = Files.newInputStream(path);
                    OutputStream out = exchange.stream()) {
                file.transferTo(out);
            }
        }
    }

    /** A pod that may write there could plant a link to any file of the machine, so links must stay inside. */
    private Path find(List<String> segments) throws IOException {
        try {
            Path real = folder.resolve(String.join("/", segments)).toRealPath();
            if (real.startsWith(folder.toRealPath()) && (Files.isDirectory(real) || Files.isRegularFile(real))) {
                return real;
            }
        } catch (FileSystemException _) {
            // It is answered as one that lies outside.
        }
        throw new HttpError(404, "404 page not found\n");
    }
}
