package io.nodeplane.daemon;

import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.fields;
import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.noClasses;
import static com.tngtech.archunit.library.Architectures.layeredArchitecture;
import static com.tngtech.archunit.library.dependencies.SlicesRuleDefinition.slices;

import com.tngtech.archunit.core.domain.JavaClasses;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import com.tngtech.archunit.core.importer.ImportOption;
import java.time.Instant;
import org.junit.jupiter.api.Test;

class ArchitectureTest {
    private static final JavaClasses CLASSES = new ClassFileImporter()
            .withImportOption(new ImportOption.DoNotIncludeTests())
            .importPackages("io.nodeplane");

    @Test
    void dependenciesPointOneWay() {
        layeredArchitecture()
                .consideringOnlyDependenciesInLayers()
                .layer("daemon")
                .definedBy("io.nodeplane.daemon..")
                .layer("iptables")
                .definedBy("io.nodeplane.iptables..")
                .layer("ipvs")
                .definedBy("io.nodeplane.ipvs..")
                .layer("nftables")
                .definedBy("io.nodeplane.nftables..")
                .layer("ipset")
                .definedBy("io.nodeplane.ipset..")
                .layer("core")
                .definedBy("io.nodeplane.core..")
                .layer("conntrack")
                .definedBy("io.nodeplane.conntrack..")
                .layer("agent")
                .definedBy("io.nodeplane.agent..")
                .layer("cri")
                .definedBy("io.nodeplane.cri..")
                .layer("simulated")
                .definedBy("io.nodeplane.simulated..")
                .layer("provider")
                .definedBy("io.nodeplane.provider..")
                .layer("document")
                .definedBy("io.nodeplane.document..")
                .layer("kube")
                .definedBy("io.nodeplane.kube..")
                .layer("http")
                .definedBy("io.nodeplane.http..")
                .layer("netlink")
                .definedBy("io.nodeplane.netlink..")
                .whereLayer("ipvs")
                .mayOnlyAccessLayers("iptables", "core", "kube", "ipset", "conntrack", "netlink")
                .whereLayer("nftables")
                .mayOnlyAccessLayers("core", "kube", "netlink")
                .whereLayer("ipset")
                .mayOnlyAccessLayers("netlink")
                .whereLayer("iptables")
                .mayOnlyAccessLayers("core", "kube", "conntrack", "netlink")
                .whereLayer("conntrack")
                .mayOnlyAccessLayers("netlink")
                .whereLayer("core")
                .mayOnlyAccessLayers("document", "kube", "http")
                .whereLayer("cri")
                .mayOnlyAccessLayers("agent", "provider", "document", "kube", "http")
                .whereLayer("agent")
                .mayOnlyAccessLayers("provider", "document", "kube", "http")
                .whereLayer("simulated")
                .mayOnlyAccessLayers("provider")
                .whereLayer("provider")
                .mayNotAccessAnyLayer()
                .whereLayer("kube")
                .mayOnlyAccessLayers("document")
                .whereLayer("http")
                .mayNotAccessAnyLayer()
                .whereLayer("document")
                .mayNotAccessAnyLayer()
                .whereLayer("netlink")
                .mayNotAccessAnyLayer()
                .check(CLASSES);
    }

    @Test
    void theAgentKnowsNothingOfCri() {
        noClasses()
                .that()
                .resideInAPackage("..agent..")
                .should()
                .dependOnClassesThat()
                .resideInAnyPackage("..cri..", "runtime..", "io.grpc..", "com.google.protobuf..")
                .check(CLASSES);
    }

    @Test
    void theProviderApiNeedsOnlyTheJdkAndTheKubernetesModel() {
        noClasses()
                .that()
                .resideInAPackage("io.nodeplane.provider")
                .should()
                .dependOnClassesThat()
                .resideOutsideOfPackages(
                        "io.nodeplane.provider", "java..", "io.fabric8.kubernetes.api.model", "org.jspecify..")
                .check(CLASSES);
    }

    @Test
    void noPackagesDependOnEachOther() {
        slices().matching("io.nodeplane.(**)").should().beFreeOfCycles().check(CLASSES);
    }

    @Test
    void policyIsPure() {
        noClasses()
                .that()
                .resideInAnyPackage("..core.plan..")
                .should()
                .dependOnClassesThat()
                .resideInAnyPackage("org.slf4j..", "io.prometheus..", "io.fabric8..", "java.io..", "java.nio.file..")
                .check(CLASSES);
    }

    @Test
    void theAgentsDecisionsHaveNoEffects() {
        noClasses()
                .that()
                .resideInAnyPackage(
                        "..cri.plan..",
                        "..agent.spec..",
                        "..agent.admission..",
                        "..agent.downward..",
                        "..agent.resource..")
                .should()
                .dependOnClassesThat()
                .resideInAnyPackage(
                        "org.slf4j..",
                        "io.prometheus..",
                        "io.fabric8.kubernetes.client..",
                        "java.nio.file..",
                        "..agent.api..")
                .check(CLASSES);
    }

    @Test
    void theProxyAloneNeedsNoClassOfTheAgent() {
        noClasses()
                .that()
                .resideOutsideOfPackages("..agent..", "..cri..")
                .and()
                .haveNameNotMatching(
                        ".*\\.(NodeDaemon|AgentChecks|ApproverDaemon|NodeTraining|StandInServer|KubeletOptions)(\\$.*)?")
                .should()
                .dependOnClassesThat()
                .resideInAnyPackage("..agent..", "..cri..", "io.grpc..")
                .check(CLASSES);
    }

    @Test
    void theProxyUsesNettyOnlyThroughItsHttpServer() {
        noClasses()
                .that()
                .resideOutsideOfPackages("..agent..", "..cri..", "io.nodeplane.http..")
                .and()
                .haveNameNotMatching(
                        ".*\\.(NodeDaemon|AgentChecks|ApproverDaemon|NodeTraining|StandInServer|KubeletOptions)(\\$.*)?")
                .should()
                .dependOnClassesThat()
                .resideInAPackage("io.netty..")
                .check(CLASSES);
    }

    @Test
    void systemCallsAreMadeInThreePlaces() {
        noClasses()
                .that()
                .resideOutsideOfPackages("..netlink..", "..agent.host..")
                .and()
                .haveNameNotMatching(".*\\.document\\.ReadLease.*")
                .should()
                .dependOnClassesThat()
                .resideInAPackage("jnr..")
                .check(CLASSES);
    }

    @Test
    void noStaticFieldChanges() {
        fields().that()
                .areStatic()
                .and()
                .areDeclaredInClassesThat()
                .resideOutsideOfPackage("..proto..")
                .should()
                .beFinal()
                .check(CLASSES);
    }

    @Test
    void theApiServerIsReachedOnlyThroughItsClient() {
        noClasses()
                .that()
                .resideOutsideOfPackage("io.nodeplane.kube..")
                .should()
                .dependOnClassesThat()
                .resideInAnyPackage("okhttp3..", "io.fabric8.kubernetes.client..")
                .check(CLASSES);
    }

    /** Other machines judge a certificate by the real time, and a volume's folder is only named after it. */
    @Test
    void theAgentReadsTheTimeFromItsClock() {
        noClasses()
                .that()
                .resideInAnyPackage("..agent..", "..cri..", "..simulated..")
                .and()
                .resideOutsideOfPackage("..agent.credential..")
                .and()
                .doNotHaveSimpleName("AtomicFolder")
                .should()
                .callMethod(Instant.class, "now")
                .check(CLASSES);
    }
}
