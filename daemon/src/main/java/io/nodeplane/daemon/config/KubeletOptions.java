package io.nodeplane.daemon.config;

import io.nodeplane.agent.config.AgentFlags;
import io.nodeplane.agent.config.AgentSettings;
import io.nodeplane.agent.config.KubeletFlag;
import io.nodeplane.agent.config.ProviderFlags;
import io.nodeplane.agent.credential.NodeCredentials;
import io.nodeplane.kube.client.ClientConfig;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.function.Predicate;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Model.OptionSpec;
import picocli.CommandLine.ParseResult;

/** Puts the rest of the kubelet's flags on the command line. It is used only with the agent. */
public final class KubeletOptions {
    private KubeletOptions() {}

    static void addTo(CommandSpec spec) {
        for (KubeletFlag flag : KubeletFlag.all()) {
            if (spec.findOption(flag.name()) == null) {
                Class<?> type = flag.syntax() == KubeletFlag.Syntax.SWITCH ? boolean.class : String.class;
                spec.addOption(
                        OptionSpec.builder(flag.name()).type(type).hidden(true).build());
            }
        }
    }

    public static AgentFlags of(Configuration configuration, String machinesNode) throws ConfigException {
        AgentOptions options = configuration.agentOptions();
        Optional<String> secondNode = configuration.secondNode();
        if (secondNode.equals(Optional.of(machinesNode))) {
            throw new ConfigException("--second-node: " + machinesNode
                    + " is the machine's own Node; choose another name, such as " + machinesNode + "-plane");
        }
        return new AgentFlags(
                secondNode.orElse(machinesNode),
                options.configFile,
                options.configDir,
                options.nodeIps,
                options.labels,
                options.taints,
                options.cloudProvider,
                options.rootDir,
                options.certDir,
                options.runtimeEndpoint,
                options.credentialProviderConfig,
                options.credentialProviderDir,
                givenIn(configuration.flags.parsed(), configuration::isHealthFlagOfTheProxy),
                new ProviderFlags(
                        options.provider,
                        options.providerPath,
                        options.simulatedNodes == null ? OptionalInt.empty() : OptionalInt.of(options.simulatedNodes),
                        secondNode.isPresent(),
                        options.capacity));
    }

    /** Empty for a kubelet's stand-in that knows no API server, which then runs only static pods. */
    public static Optional<NodeCredentials> credentials(
            Configuration configuration, ClientConfig given, AgentSettings settings) throws IOException {
        Optional<Path> bootstrapFile = Configuration.pathOf(configuration.agentOptions().bootstrapKubeconfig);
        if (given.isInCluster() && bootstrapFile.isEmpty()) {
            if (settings.provider().replacesTheKubelet()) {
                return Optional.empty();
            }
            if (settings.provider().secondNode()) {
                return Optional.of(NodeCredentials.bootstrappedBy(given, settings.certificates()));
            }
        }
        return Optional.of(NodeCredentials.choose(given, bootstrapFile, settings.certificates()));
    }

    private static List<KubeletFlag.Given> givenIn(ParseResult parsed, Predicate<String> isTheProxys) {
        return KubeletFlag.all().stream()
                .filter(flag -> parsed.hasMatchedOption(flag.name()) && !isTheProxys.test(flag.name()))
                .map(flag -> {
                    OptionSpec option = parsed.matchedOption(flag.name());
                    return new KubeletFlag.Given(
                            flag,
                            flag.syntax() == KubeletFlag.Syntax.SWITCH
                                    ? List.of(String.valueOf(option.<Object>getValue()))
                                    : option.originalStringValues());
                })
                .toList();
    }
}
