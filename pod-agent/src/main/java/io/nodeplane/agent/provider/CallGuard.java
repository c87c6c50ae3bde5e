package io.nodeplane.agent.provider;

import static java.util.Objects.requireNonNull;

import io.nodeplane.agent.task.Job;
import io.nodeplane.agent.task.Loop;
import io.nodeplane.provider.ProviderException;
import java.io.IOException;
import java.time.Duration;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.FutureTask;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.stream.Stream;

/**
 * Makes calls into foreign code, so that whatever it does stays with the one call.
 *
 * <p>Each gets a platform thread: a virtual one that spins or hangs in native code would keep a carrier that the proxy
 * needs too. A call that never returns costs that one thread, since no other call on its subject is made meanwhile.
 */
final class CallGuard {
    private final String provider;
    private final ClassLoader loader;
    private final Duration timeout;

    /** The name of the call that is under way, by its subject. */
    private final Map<String, String> underWay = new ConcurrentHashMap<>();

    CallGuard(String provider, ClassLoader loader, Duration timeout) {
        this.provider = provider;
        this.loader = loader;
        this.timeout = timeout;
    }

    /** The subject is a pod's UID, or else the call's own name. */
    <T> T call(String name, String subject, Job.Call<T> call) throws IOException, InterruptedException {
        String earlier = underWay.putIfAbsent(subject, name);
        if (earlier != null) {
            throw unanswered(earlier);
        }
        return await(name, timeout, () -> {
            try {
                return call.get();
            } finally {
                underWay.remove(subject);
            }
        });
    }

    void run(String name, String subject, Job.Work work) throws IOException, InterruptedException {
        var _ = call(name, subject, asCall(work));
    }

    /** For a call that lasts as long as its client stays. */
    void stream(String name, Job.Work work) throws IOException, InterruptedException {
        var _ = await(name, Loop.WHEN_WOKEN, asCall(work));
    }

    private <T> T await(String name, Duration longest, Job.Call<T> call) throws IOException, InterruptedException {
        FutureTask<T> task = new FutureTask<>(() -> requireNonNull(call.get(), "it returned null"));
        Thread thread = Thread.ofPlatform().name("provider-" + name).daemon().unstarted(task);
        thread.setContextClassLoader(loader);
        thread.start();
        try {
            return task.get(longest.toNanos(), TimeUnit.NANOSECONDS);
        } catch (ExecutionException e) {
            throw e.getCause() instanceof IOException expected
                    ? expected
                    : new IOException("the pod provider " + provider + " failed in " + name + ": " + describe(e), e);
        } catch (TimeoutException _) {
            throw unanswered(name);
        } finally {
            if (!task.isDone()) {
                thread.interrupt();
            }
        }
    }

    private ProviderException unanswered(String name) {
        return ProviderException.unavailable("the pod provider " + provider + " has not returned from " + name + " in "
                + timeout.toSeconds() + " s");
    }

    /** The deepest cause, and where in the provider's own code it arose. */
    private String describe(Throwable failure) {
        Throwable cause = failure;
        for (int depth = 0; depth < 10 && cause.getCause() != null; depth++) {
            cause = cause.getCause();
        }
        return cause
                + Stream.of(cause.getStackTrace())
                        .filter(frame -> Objects.equals(frame.getClassLoaderName(), loader.getName()))
                        .findFirst()
                        .map(frame -> " at " + frame.getFileName() + ":" + frame.getLineNumber())
                        .orElse("");
    }

    private static Job.Call<Boolean> asCall(Job.Work work) {
        return () -> {
            work.run();
            return true;
        };
    }
}
