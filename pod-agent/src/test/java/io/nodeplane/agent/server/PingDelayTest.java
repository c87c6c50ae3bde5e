package io.nodeplane.agent.server;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufUtil;
import io.netty.buffer.Unpooled;
import io.netty.channel.embedded.EmbeddedChannel;
import java.util.HexFormat;
import java.util.Objects;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class PingDelayTest {
    private final AtomicBoolean paused = new AtomicBoolean();
    private final EmbeddedChannel client = new EmbeddedChannel(new PingDelay(paused::get));

    @Test
    void aPingThatComesInPiecesWaitsUntilTheRuntimePauses() {
        send("8003", "0006", "00000004", "00000001");
        assertThat(passedOnAfterACheck()).isEmpty();

        paused.set(true);

        assertThat(passedOnAfterACheck()).isEqualTo("800300060000000400000001");
    }

    @Test
    void anythingElseGoesAtOnceAndInOrder() {
        send("8003", "0001", "80030006000000040000000103", "80", "61");

        assertThat(passedOnAfterACheck()).isEqualTo("80030001800300060000000400000001038061");
    }

    private void send(String... pieces) {
        Stream.of(pieces)
                .forEach(hex -> client.writeInbound(
                        Unpooled.wrappedBuffer(HexFormat.of().parseHex(hex))));
    }

    private String passedOnAfterACheck() {
        client.advanceTimeBy(PingDelay.CHECK_PERIOD.toMillis(), TimeUnit.MILLISECONDS);
        client.runScheduledPendingTasks();
        return Stream.generate(client::<ByteBuf>readInbound)
                .takeWhile(Objects::nonNull)
                .map(ByteBufUtil::hexDump)
                .collect(joining());
    }
}
