package io.nodeplane.daemon.api;

import java.net.http.HttpResponse;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.Flow;
import java.util.concurrent.atomic.AtomicBoolean;
import org.jspecify.annotations.Nullable;

/**
 * Holds back the body of one successful answer until it is whole. If it grows too large, the real handler never hears
 * of it, so the request can be sent again.
 */
final class BoundedBody<T> implements HttpResponse.BodyHandler<T> {
    private static final int OK = 200;

    private final HttpResponse.BodyHandler<T> real;
    private final long largest;
    private volatile long size;
    private volatile Flow.@Nullable Subscription subscription;

    BoundedBody(HttpResponse.BodyHandler<T> real, long largest) {
        this.real = real;
        this.largest = largest;
    }

    @Override
    public HttpResponse.BodySubscriber<T> apply(HttpResponse.ResponseInfo head) {
        return head.statusCode() == OK ? new Collector(head) : real.apply(head);
    }

    /** Zero if the request was refused. */
    long size() {
        return size;
    }

    boolean isTooLarge() {
        return size > largest;
    }

    /** Closes the connection. Doing so before the answer has been returned would make it a failed request. */
    void discard() {
        if (subscription != null) {
            subscription.cancel();
        }
    }

    private final class Collector implements HttpResponse.BodySubscriber<T> {
        private final HttpResponse.ResponseInfo head;
        private final List<ByteBuffer> parts = new ArrayList<>();
        private final CompletableFuture<T> result = new CompletableFuture<>();

        Collector(HttpResponse.ResponseInfo head) {
            this.head = head;
        }

        @Override
        public CompletionStage<T> getBody() {
            return result;
        }

        @Override
        public void onSubscribe(Flow.Subscription given) {
            subscription = given;
            given.request(1);
        }

        @Override
        public void onNext(List<ByteBuffer> more) {
            size = size() + more.stream().mapToLong(ByteBuffer::remaining).sum();
            if (isTooLarge()) {
                parts.clear();
                result.complete(null);
            } else if (subscription != null) {
                parts.addAll(more);
                subscription.request(1);
            }
        }

        @Override
        public void onError(Throwable failure) {
            result.completeExceptionally(failure);
        }

        @Override
        public void onComplete() {
            if (isTooLarge()) {
                return;
            }
            HttpResponse.BodySubscriber<T> reader = real.apply(head);
            reader.onSubscribe(new Replay(parts, reader));
            var _ = reader.getBody().thenAccept(result::complete).exceptionally(failure -> {
                result.completeExceptionally(failure);
                return null;
            });
        }
    }

    /** Hands over all the parts at the first request. */
    private static final class Replay implements Flow.Subscription {
        private final List<ByteBuffer> parts;
        private final Flow.Subscriber<List<ByteBuffer>> reader;
        private final AtomicBoolean done = new AtomicBoolean();

        Replay(List<ByteBuffer> parts, Flow.Subscriber<List<ByteBuffer>> reader) {
            this.parts = parts;
            this.reader = reader;
        }

        @Override
        public void request(long count) {
            if (done.compareAndSet(false, true)) {
                // The answer may outlive its reading, and must not keep the bytes.
                List<ByteBuffer> all = List.copyOf(parts);
                parts.clear();
                reader.onNext(all);
                reader.onComplete();
            }
        }

        @Override
        public void cancel() {
            done.set(true);
        }
    }
}
