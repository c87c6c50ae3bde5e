package io.nodeplane.cri.image;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.nodeplane.agent.spec.ImageName;
import io.nodeplane.cri.proto.Cri;
import java.io.IOException;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class DockerKeyringTest {
    @ParameterizedTest
    @CsvSource(textBlock = """
            lab.test,                     lab.test/app,         true
            https://lab.test/v1/,         lab.test/app,         true
            *.lab.test,                   eu.lab.test/app,      true
            lab.test/team,                lab.test/team/app,    true
            https://index.docker.io/v1/,  nginx,                true
            https://index.docker.io/v1/,  index.docker.io/a/b,  true
            docker.io/library,            index.docker.io/a,    true
            lab.test/team,                lab.test/other/app,   false
            lab.test,                     lab.test:5000/app,    false
            lab.test,                     lab.test.example/app, false
            lab.test,                     labxtest.example/app, false
            *.lab.test,                   a.b.lab.test/app,     false
            """)
    void aLoginGoesOnlyToItsOwnRegistry(String registry, String image, boolean used) throws IOException {
        DockerKeyring logins = new DockerKeyring();
        logins.add("{\"auths\": {\"%s\": {\"auth\": \"dXNlcjpwYXNzOndvcmQ=\"}}}"
                .formatted(registry)
                .getBytes(UTF_8));

        assertThat(logins.matching(ImageName.parse(image).orElseThrow()))
                .map(Cri.Login::getPassword)
                .isEqualTo(used ? List.of("pass:word") : List.of());
    }

    @Test
    void aBrokenSecretIsNotQuoted() {
        assertThatThrownBy(() -> new DockerKeyring().add("{\"auths\": hunter2".getBytes(UTF_8)))
                .hasMessageNotContaining("hunter2");
    }
}
