package io.nodeplane.cri.probe;

import static java.util.Objects.requireNonNullElse;

import com.google.protobuf.ByteString;
import io.fabric8.kubernetes.api.model.ExecAction;
import io.fabric8.kubernetes.api.model.GRPCAction;
import io.fabric8.kubernetes.api.model.HTTPGetAction;
import io.fabric8.kubernetes.api.model.IntOrString;
import io.fabric8.kubernetes.api.model.LifecycleHandler;
import io.fabric8.kubernetes.api.model.Probe;
import io.fabric8.kubernetes.api.model.SleepAction;
import io.fabric8.kubernetes.api.model.TCPSocketAction;
import io.netty.channel.EventLoopGroup;
import io.netty.util.NetUtil;
import io.nodeplane.agent.api.AgentEvents;
import io.nodeplane.agent.downward.Expansion;
import io.nodeplane.agent.task.Failures;
import io.nodeplane.agent.task.Job;
import io.nodeplane.agent.task.UnexpectedException;
import io.nodeplane.cri.grpc.GrpcClient;
import io.nodeplane.cri.proto.Cri;
import io.nodeplane.cri.proto.GrpcHealth;
import io.nodeplane.cri.runtime.ContainerRuntime;
import io.nodeplane.document.GoDuration;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.UnknownHostException;
import java.nio.channels.SocketChannel;
import java.time.Duration;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Consumer;

/** Carries out one probe or one hook. */
public final class HandlerRunner {
    private static final int LONGEST_OUTPUT = 10 << 10;
    private static final String HOOK_AGENT = "kube-lifecycle/1.34";

    /** How a probe went. */
    sealed interface Result {
        record Passed(Optional<String> warning) implements Result {}

        record Failed(String why) implements Result {}

        /** The fault is not the container's, so this does not count. */
        record Errored(String why) implements Result {}
    }

    private final ContainerRuntime runtime;
    private final EventLoopGroup network;
    private final HttpCheck http;
    private final ProbeMetrics metrics;

    public HandlerRunner(ContainerRuntime runtime, EventLoopGroup network, ProbeMetrics metrics) {
        this.runtime = runtime;
        this.network = network;
        this.http = new HttpCheck(network);
        this.metrics = metrics;
    }

    ProbeMetrics metrics() {
        return metrics;
    }

    /** It has no deadline. For an HTTP hook any answer is a success. */
    public void hook(LifecycleHandler hook, ProbeTarget target, AgentEvents.About events)
            throws IOException, InterruptedException {
        if (hook.getExec() != null) {
            ExecAction exec = hook.getExec();
            Cri.ExecSyncReply reply = runtime.execute(target.id(), exec.getCommand(), Duration.ZERO)
                    .orElseThrow(() -> new IOException("the command timed out"));
            if (reply.getExitCode() != 0) {
                throw new IOException("the command exited with " + reply.getExitCode());
            }
        } else if (hook.getHttpGet() != null) {
            call(hook.getHttpGet(), target, events);
        } else if (hook.getSleep() != null) {
            SleepAction sleep = hook.getSleep();
            Thread.sleep(Duration.ofSeconds(sleep.getSeconds()));
        } else {
            throw new IOException("a hook must be exec, httpGet or sleep");
        }
    }

    Result probe(Probe probe, ProbeTarget target) throws InterruptedException {
        Duration timeout = Duration.ofSeconds(probe.getTimeoutSeconds());
        return probe.getExec() != null
                ? command(probe.getExec(), target, timeout)
                : overNetwork(probe, target, timeout);
    }

    /** Old kubelets ignored a hook's scheme, so one that says HTTPS by mistake still works, without its credential. */
    private void call(HTTPGetAction hook, ProbeTarget target, AgentEvents.About events)
            throws IOException, InterruptedException {
        ProbeUrl url = ProbeUrl.of(hook, target.address(hook.getHost(), hook.getPort()));
        try {
            http.get(url, hook.getHttpHeaders(), HOOK_AGENT);
        } catch (HttpCheck.NotTlsException _) {
            http.get(url.withoutTls(), HttpCheck.without(hook.getHttpHeaders(), "Authorization"), HOOK_AGENT);
            events.warning(
                    "LifecycleHTTPFallback",
                    "The HTTPS hook at " + url.authority() + " got a plain answer, and was sent again over HTTP");
        }
    }

    private Result command(ExecAction exec, ProbeTarget target, Duration timeout) throws InterruptedException {
        Map<String, String> literals = new HashMap<>();
        target.spec()
                .getEnv()
                .forEach(variable -> literals.put(variable.getName(), requireNonNullElse(variable.getValue(), "")));
        try {
            Optional<Cri.ExecSyncReply> reply =
                    runtime.execute(target.id(), Expansion.expand(exec.getCommand(), literals), timeout);
            if (reply.isEmpty()) {
                return new Result.Failed("command timed out after " + new GoDuration(timeout));
            }
            ByteString output = reply.get().getStdout().concat(reply.get().getStderr());
            return reply.get().getExitCode() == 0
                    ? new Result.Passed(Optional.empty())
                    : new Result.Failed(output.substring(0, Math.min(output.size(), LONGEST_OUTPUT))
                            .toStringUtf8());
        } catch (IOException | RuntimeException e) {
            return new Result.Errored(Failures.describe(e));
        }
    }

    private Result overNetwork(Probe probe, ProbeTarget target, Duration timeout) throws InterruptedException {
        AtomicReference<String> warning = new AtomicReference<>();
        try {
            return Job.within(timeout, () -> reach(probe, target, warning::set))
                    ? new Result.Passed(Optional.ofNullable(warning.get()))
                    : new Result.Failed("no answer within " + new GoDuration(timeout));
        } catch (ProbeTarget.UnaddressableException | UnexpectedException e) {
            return new Result.Errored(Failures.describe(e));
        } catch (IOException e) {
            return new Result.Failed(Failures.describe(e));
        }
    }

    private void reach(Probe probe, ProbeTarget target, Consumer<String> warn)
            throws IOException, InterruptedException {
        if (probe.getHttpGet() != null) {
            HTTPGetAction get = probe.getHttpGet();
            ProbeUrl url = ProbeUrl.of(get, target.address(get.getHost(), get.getPort()));
            HttpCheck.Answer answer = http.get(url, get.getHttpHeaders(), "kube-probe/1.34");
            if (answer.status() < 200 || answer.status() >= 400) {
                throw new IOException("HTTP probe failed with statuscode: " + answer.status());
            } else if (!answer.intact()) {
                throw new IOException("Get \"" + url + "\": the body was cut short or malformed");
            } else if (answer.status() >= 300) {
                warn.accept("Probe terminated redirects at a " + answer.status() + ", which counts as a success");
            }
        } else if (probe.getTcpSocket() != null) {
            TCPSocketAction tcp = probe.getTcpSocket();
            InetSocketAddress named = target.address(tcp.getHost(), tcp.getPort());
            Dialer.tryEach(named.getHostString(), named.getPort(), HandlerRunner::dial)
                    .close();
        } else if (probe.getGrpc() != null) {
            GRPCAction grpc = probe.getGrpc();
            try (GrpcClient rpc =
                    new GrpcClient(resolve(target.address(null, new IntOrString(grpc.getPort()))), network)) {
                var question = GrpcHealth.Question.newBuilder()
                        .setService(requireNonNullElse(grpc.getService(), ""))
                        .build();
                var answer = rpc.call(
                        "grpc.health.v1.Health/Check", question, GrpcHealth.Answer.getDefaultInstance(), Duration.ZERO);
                if (answer.getStatus() != GrpcHealth.Answer.Status.SERVING) {
                    throw new IOException("service unhealthy (responded with \""
                            + answer.getStatus().name() + "\")");
                }
            }
        } else {
            throw new IOException("a probe must be exec, httpGet, tcpSocket or grpc");
        }
    }

    static SocketChannel dial(InetSocketAddress address) throws IOException {
        try {
            return SocketChannel.open(address);
        } catch (IOException e) {
            throw new IOException(
                    "dial tcp " + NetUtil.toSocketAddressString(address) + ": " + Failures.describe(e), e);
        }
    }

    private static InetSocketAddress resolve(InetSocketAddress address) throws UnknownHostException {
        return new InetSocketAddress(InetAddress.getByName(address.getHostString()), address.getPort());
    }
}
