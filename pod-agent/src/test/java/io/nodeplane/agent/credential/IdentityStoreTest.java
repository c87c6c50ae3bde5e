package io.nodeplane.agent.credential;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class IdentityStoreTest {
    @TempDir
    Path folder;

    @Test
    void aWriteThatFailsLeavesTheOldIdentityWhole() throws IOException {
        IdentityStore store = IdentityStore.client(folder);
        Identity first = Pkix.selfSigned("node-a", List.of("node-a", "192.0.2.1", "2001:db8::1"));
        store.write(first);
        Files.move(store.current().toRealPath(), store.current(), StandardCopyOption.REPLACE_EXISTING);
        Files.createDirectories(folder.resolve("kubelet-client-updated.pem/in-the-way"));

        assertThatThrownBy(() -> store.write(Pkix.selfSigned("node-b", List.of("node-b"))))
                .isInstanceOf(IOException.class);

        assertThat(store.read()).hasValue(first);
        assertThat(Files.getPosixFilePermissions(store.current()))
                .isEqualTo(PosixFilePermissions.fromString("rw-------"));
    }
}
