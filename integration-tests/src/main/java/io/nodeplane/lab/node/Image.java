package io.nodeplane.lab.node;

import io.nodeplane.lab.Scratch;
import io.nodeplane.lab.Shell;
import java.nio.file.Path;

/** A container image in an archive, made from this machine's own programs, as none can be pulled. */
public record Image(String name, Path archive) {
    /**
     * Its entry point is {@code sh -c}, so a container's one argument is a script. Beside BusyBox it has:
     *
     * <ul>
     *   <li>{@code idle}, the default, which waits for SIGTERM;
     *   <li>{@code serve [WORD]}, which answers on port {@code $PORT} or 8080 with the word and the host name;
     *   <li>{@code await FILE}, which ends once the file exists.
     * </ul>
     */
    public static final String BUSYBOX = "lab.test/busybox:1";

    public static final String PAUSE = "lab.test/pause:1";

    // The libraries let a pod run etcd and kubectl from a hostPath.
    private static final String BUSYBOX_FILES = """
            mkdir bin etc && mkdir -m 1777 tmp www
            cp "$(command -v busybox)" bin/
            for applet in $(busybox --list); do [ -e "bin/$applet" ] || echo "$applet"; done |
              xargs -I{} ln -s busybox bin/{}
            ldd bin/busybox "$(command -v etcd)" "$KUBERNETES_BIN/kubectl" 2>&1 | grep -o '/[^ ]*\\.so[^ ]*' | sort -u |
              xargs -r cp --dereference --parents -t .
            echo root:x:0:0::/:/bin/sh >etc/passwd
            program() { printf '#!/bin/sh\\n%s\\n' "$2" >"bin/$1" && chmod 755 "bin/$1"; }
            program idle 'trap "exit 0" TERM; sleep 86400 & wait'
            program serve 'echo $1 $(hostname) >/www/index.html; httpd -p ${PORT:-8080} -h /www; exec idle'
            program await 'until [ -e "$1" ]; do sleep 0.2; done'
            """;

    public static Image busybox() {
        return build(BUSYBOX, BUSYBOX_FILES);
    }

    /** The same files under another name and identity. */
    public Image variant(String otherName) {
        return build(otherName, "tar -xOf " + archive + " layer.tar | tar -x");
    }

    /** The same with one more file, of one line. */
    public Image withFile(String otherName, String path, String line) {
        return build(otherName, "tar -xOf %s layer.tar | tar -x; echo '%s' >%s".formatted(archive, line, path));
    }

    /** The real kube-proxy on the Debian layer of nodeplane's image, which has the iptables tools. */
    public static Image kubeProxy(String name, Image nodeplane) {
        return build(name, """
                tar -xOf %s system.tar.gz | tar -xz
                install -D "$KUBERNETES_BIN/kube-proxy" usr/local/bin/kube-proxy
                """.formatted(nodeplane.archive()));
    }

    /** One program, on the image's {@code PATH}, with its libraries. */
    public static Image ofProgram(String name, Path program) {
        return build(name, """
                install -D --target-directory=bin '%s'
                # ldd does not name the loader of a program that needs no library, so the shell's is taken too.
                ldd bin/* /bin/sh 2>&1 | grep -o '/[^ ]*\\.so[^ ]*' | xargs -r cp --dereference --parents -t .
                """.formatted(program));
    }

    /** An image that only takes up space. */
    public static Image ballast(String name, int megabytes) {
        return build(name, "head -c " + megabytes + "M /dev/urandom >ballast");
    }

    private static Image build(String name, String makeFiles) {
        Path folder = Scratch.folder("image");
        Shell.script(folder, """
                umask 022 && mkdir root && cd root
                %1$s
                cd .. && tar -cf layer.tar -C root . && rm -r root
                cat >config.json <<END
                {"os": "linux", "architecture": "%3$s",
                 "config": {"Entrypoint": ["sh", "-c"], "Cmd": ["exec idle"], "Env": ["PATH=/bin:/usr/sbin", "IMAGE=%2$s"]},
                 "rootfs": {"type": "layers", "diff_ids": ["sha256:$(sha256sum layer.tar | cut -c-64)"]}}
                END
                echo '[{"Config": "config.json", "RepoTags": ["%2$s"], "Layers": ["layer.tar"]}]' >manifest.json
                tar -cf image.tar --remove-files manifest.json config.json layer.tar
                """.formatted(makeFiles, name, architecture()));
        return new Image(name, folder.resolve("image.tar"));
    }

    /** This machine's processor, as Kubernetes spells it. */
    public static String architecture() {
        return System.getProperty("os.arch").replace("aarch64", "arm64");
    }
}
