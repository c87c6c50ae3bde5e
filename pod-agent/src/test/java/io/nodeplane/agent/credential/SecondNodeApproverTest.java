package io.nodeplane.agent.credential;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.fabric8.kubernetes.api.model.certificates.v1.CertificateSigningRequestSpec;
import java.io.IOException;
import java.util.Base64;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.junit.jupiter.api.Test;

class SecondNodeApproverTest {
    @Test
    void aPodIsEntitledToTheSecondNodeOfItsOwnMachineAlone() throws IOException {
        assertThat(entitlement(requestFor("a-plane"), "a")).contains("a-plane");
        assertThat(entitlement(requestFor("b-plane"), "a")).isEmpty();
        assertThat(entitlement(requestFor("a"), "a")).isEmpty();
        assertThat(entitlement(requestFor("a-plane")))
                .as("a token that is bound to no pod")
                .isEmpty();
    }

    @Test
    void aRequestThatTheSignerMightReadOtherwiseIsRefused() throws IOException {
        String own = requestFor("a-plane");

        assertThat(entitlement(requestFor("b") + own, "a")).isEmpty();
        assertThat(entitlement(own + requestFor("b"), "a")).isEmpty();
        assertThat(entitlement(own.replaceFirst("\n.{8}", "\n"), "a")).isEmpty();
        assertThat(entitlement("", "a")).isEmpty();
    }

    private static String requestFor(String node) throws IOException {
        return Pkix.request(Pkix.newKey(), node, List.of());
    }

    private static Optional<String> entitlement(String pem, String... machines) {
        CertificateSigningRequestSpec spec = new CertificateSigningRequestSpec();
        spec.setRequest(Base64.getEncoder().encodeToString(pem.getBytes(UTF_8)));
        spec.setExtra(Map.of("authentication.kubernetes.io/node-name", List.of(machines)));
        return SecondNodeApprover.entitlement(spec);
    }
}
