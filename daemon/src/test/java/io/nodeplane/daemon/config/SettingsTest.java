package io.nodeplane.daemon.config;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.nodeplane.core.plan.LocalDetector;
import io.nodeplane.core.plan.ProxySettings;
import io.nodeplane.document.GoDuration;
import io.nodeplane.iptables.driver.Flavor;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class SettingsTest {
    private static final String HEADER = "apiVersion: kubeproxy.config.k8s.io/v1alpha1\nkind: KubeProxyConfiguration\n";

    @TempDir
    Path folder;

    private Configuration configuration;

    @Test
    void flagsAreReadInGosSpellings() throws IOException {
        Settings settings = read(
                "--iptables-sync-period",
                "1m30s",
                "-v=2",
                "--masquerade-all",
                "--iptables-localhost-nodeports=false",
                "--bind-address-hard-fail=1",
                "--oom-score-adj",
                "-5",
                "--hostname_override=first",
                "--hostname-override= Node-1 ",
                "--healthz-bind-address=127.0.0.1",
                "--metrics-port=0",
                "--feature-gates=PreferSameTrafficDistribution=false, Other=t",
                "--nodeport-addresses=",
                "--kubeconfig=@literal");

        assertThat(settings.syncPeriod()).hasSeconds(90);
        assertThat(configuration.verbosity()).isEqualTo(2);
        assertThat(settings.proxy())
                .isEqualTo(new ProxySettings(
                        "node-1",
                        Optional.empty(),
                        Optional.empty(),
                        new LocalDetector.ClusterCidr(List.of()),
                        true,
                        14,
                        List.of(),
                        false,
                        false,
                        false));
        assertThat(settings.bindHardFail()).isTrue();
        assertThat(settings.oomScoreAdj()).isEqualTo(-5);
        assertThat(settings.healthAddress()).contains(new InetSocketAddress(InetAddress.ofLiteral("127.0.0.1"), 10256));
        assertThat(settings.metricsAddress()).isEmpty();
        assertThat(settings.kubeconfig()).contains(Path.of("@literal"));
        assertThat(configuration.warnings()).containsExactly("the feature gate Other has no effect here");
    }

    @Test
    void aSwitchThatIsOnByDefaultStaysOnWhenNamed() throws IOException {
        assertThat(read("--iptables-localhost-nodeports").proxy().localhostNodePorts())
                .isTrue();
    }

    @Test
    void removedFlagsOnlyWarn() throws IOException {
        read("--logtostderr=true", "--udp-timeout", "250ms", "--boot-id-file=/x");

        assertThat(configuration.warnings())
                .hasSize(2)
                .allMatch(warning -> warning.contains("no longer a kube-proxy flag"));
    }

    @ParameterizedTest
    @CsvSource({"nftables, iptables", "nftables, ipvs", "iptables, nftables"})
    void masqueradingFollowsAChangeOfModeByFlag(String written, String mode) throws IOException {
        Settings settings = read(
                file("mode: %1$s\n%1$s: {masqueradeAll: true, masqueradeBit: 9}".formatted(written)),
                "--proxy-mode=" + mode);

        assertThat(settings.proxy().masqueradeAll()).isTrue();
        assertThat(settings.proxy().masqueradeBit()).isEqualTo(9);
    }

    @Test
    void whatDoesNotFollowAChangeOfModeIsNamed() throws IOException {
        read(file("mode: nftables\nnftables: {minSyncPeriod: 5s}"), "--proxy-mode=iptables");

        assertThat(configuration.warnings())
                .hasSize(2)
                .anyMatch(warning -> warning.contains("periods"))
                .anyMatch(warning -> warning.contains("[primary]"));
    }

    @Test
    void nftablesModeReadsItsOwnSectionAndWarnsOfTheOther() throws IOException {
        Settings settings = read(
                file("mode: nftables\niptables: {masqueradeAll: true, masqueradeBit: 3}\nnftables: {syncPeriod: 7s}"));

        assertThat(settings.proxy().masqueradeAll()).isFalse();
        assertThat(settings.proxy().masqueradeBit()).isEqualTo(14);
        assertThat(settings.syncPeriod()).hasSeconds(7);
        assertThat(settings.proxy().nodePortsOnPrimary()).isTrue();
        assertThat(configuration.warnings())
                .containsExactly("iptables.masqueradeAll is ignored in nftables mode; set nftables.masqueradeAll");
    }

    @Test
    void theFileReplacesTheFlagsExceptThoseThatWin() throws IOException {
        Settings settings = read(
                file("mode: ipvs\nhostnameOverride: file\nlogging: {verbosity: 4}"),
                "--proxy-mode=iptables",
                "--hostname-override=flag",
                "--masquerade-all",
                "--iptables-backend=legacy");

        assertThat(settings.mode()).isEqualTo(Mode.IPTABLES);
        assertThat(settings.proxy().nodeName()).isEqualTo("flag");
        assertThat(settings.proxy().masqueradeAll()).isFalse();
        assertThat(settings.iptablesFlavor()).contains(Flavor.LEGACY);
        assertThat(configuration.verbosity()).isEqualTo(4);
        assertThat(configuration.warnings())
                .singleElement()
                .asString()
                .startsWith("--masquerade-all is ignored beside --config");
    }

    @Test
    void onlyAMinimumSyncPeriodThatWasSetSlowsTheProxy() throws IOException {
        assertThat(read().minSyncPeriod()).isZero();
        assertThat(read(file("iptables: {minSyncPeriod: 0s}")).minSyncPeriod()).isZero();
        assertThat(read(file("iptables: {minSyncPeriod: 1s}")).minSyncPeriod()).hasSeconds(1);
    }

    @Test
    void unknownAndRepeatedFieldsWarnWithTheirLine() throws IOException {
        Settings settings = read(file("iptables:\n  masqueradAll: true\noomScoreAdj: 1\noomScoreAdj: 2"));

        assertThat(settings.oomScoreAdj()).isEqualTo(2);
        assertThat(configuration.warnings())
                .anyMatch(warning -> warning.contains("line 4: iptables.masqueradAll: unknown field"))
                .anyMatch(warning -> warning.contains("line 6: oomScoreAdj is set twice"));
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            --iptables-sync-period=30                | "30" is not a duration
            --iptables-sync-period=0                 | --iptables-sync-period: must be above 0
            --iptables-min-sync-period=1h            | must not exceed the sync period
            --iptables-masquerade-bit=32             | must be from 0 to 31, not 32
            --cluster-cidr=10.0.0.0/8,11.0.0.0/8     | one IPv4 and one IPv6 range
            --detect-local-mode=BridgeInterface      | --pod-bridge-interface: must be an interface name
            --detect-local-mode=cidr                 | must be ClusterCIDR, NodeCIDR
            --nodeport-addresses=eth0                | "eth0" is not a CIDR range
            --healthz-bind-address=host:80           | "host" is not an IP address
            --metrics-bind-address=0.0.0.0:99999     | must be from 1 to 65535
            --conntrack-udp-timeout=-1s              | must be 0 or more
            --masquerade-all=maybe                   | neither true nor false
            --logging-format=xml                     | must be text or json
            --vmodule=0                              | --vmodule takes pattern=N, not "0"
            --master=ht tp                           | is not a URL
            --kubeconfig                             | Missing required parameter
            false                                    | unexpected argument "false"
            """)
    void aWrongFlagIsNamed(String flag, String message) {
        assertThatThrownBy(() -> read(flag))
                .isInstanceOf(ConfigException.class)
                .hasMessageContaining(message)
                .hasMessageNotContaining("java.lang");
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            configSyncPeriod: 5            | line 3: configSyncPeriod: "5" is not a duration
            iptables: {masqueradeAll: 2}   | line 3: iptables.masqueradeAll: expected true or false, not "2"
            iptables: {masqueradeBit: 40}  | line 3: iptables.masqueradeBit: must be from 0 to 31
            iptables: {masqueradeBit: ""}  | line 3: iptables.masqueradeBit: expected a whole number
            iptables: on                   | line 3: iptables: expected a mapping
            nodePortAddresses: primary     | line 3: nodePortAddresses: expected a list
            kind: KubeletConfiguration     | line 3: kind: must be KubeProxyConfiguration
            """)
    void aWrongFieldIsNamedWithItsLine(String field, String message) {
        assertThatThrownBy(() -> read(file(field))).hasMessageContaining("config.yaml, " + message);
    }

    @ParameterizedTest
    @CsvSource({
        "0, 0s",
        "90s, 1m30s",
        "1.5h, 1h30m0s",
        ".5s, 500ms",
        "1500us, 1.5ms",
        "1h0m0.25s, 1h0m0.25s",
        "-2µs, -2µs",
        "7ns, 7ns"
    })
    void durationsPrintAsInGo(String written, String printed) {
        assertThat(GoDuration.parse(written)).hasToString(printed);
    }

    @ParameterizedTest
    @ValueSource(strings = {"", "-", "s", "1d", "1 s", "1s2", "9999999999h"})
    void otherTextIsNoDuration(String text) {
        assertThatThrownBy(() -> GoDuration.parse(text)).hasMessageContaining("is not a duration");
    }

    private String file(String fields) throws IOException {
        return "--config=" + Files.writeString(folder.resolve("config.yaml"), HEADER + fields);
    }

    private Settings read(String... flags) throws IOException {
        configuration = new Configuration(Flags.parse(flags));
        return Settings.of(configuration);
    }
}
