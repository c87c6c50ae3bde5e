package io.nodeplane.cri.log;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.nodeplane.agent.config.AgentSettings;
import io.nodeplane.agent.host.Directories;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.time.Duration;
import java.time.Instant;
import java.time.InstantSource;
import java.util.OptionalLong;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class LogTest {
    private static final LogQuery ALL = new LogQuery(false, Instant.EPOCH, OptionalLong.empty(), Long.MAX_VALUE);

    private final LogRotation.Guard guard = new LogRotation.Guard();
    private final ByteArrayOutputStream printed = new ByteArrayOutputStream();

    @TempDir
    Path folder;

    @Test
    void fragmentsJoinAndDamageIsPassedOver() throws Exception {
        Files.writeString(live(), """
                2026-01-01T00:00:00.1Z stdout P a\s
                2026-01-01T01:00:01+01:00 stdout F long line
                not a record
                2026-01-01T00:00:02Z stderr F\s
                2026-01-01T00:00:03Z stdout F half writt""");

        new LogReader(live(), guard)
                .copy(new LogQuery(true, Instant.EPOCH, OptionalLong.empty(), Long.MAX_VALUE), printed);

        assertThat(printed.toString(UTF_8))
                .isEqualTo("2026-01-01T00:00:00.100000000Z a long line\n2026-01-01T00:00:02.000000000Z \n");
    }

    @Test
    void sinceCountsToTheNanosecondInAnyZoneAndOrder() throws Exception {
        Files.writeString(live(), """
                2026-01-01T00:00:59.5Z stdout F late enough
                2026-01-01T00:00:59.499999999Z stdout F early
                2026-01-01T00:00:59.6+01:00 stdout F an hour early
                2026-01-01T00:01:00Z stdout F later
                2026-13-01T00:01:00Z stdout F never
                """);

        new LogReader(live(), guard)
                .copy(
                        new LogQuery(
                                false, Instant.parse("2026-01-01T00:00:59.5Z"), OptionalLong.empty(), Long.MAX_VALUE),
                        printed);

        assertThat(printed.toString(UTF_8)).isEqualTo("late enough\nlater\n");
    }

    @Test
    void aWatcherTellsEachFollowerOfAWriteUntilItLeaves() throws Exception {
        append(0, 1);
        LogWatcher watcher = new LogWatcher();
        Semaphore left = new Semaphore(0);
        Semaphore stays = new Semaphore(0);
        Runnable leave = watcher.subscribe(live(), left::release);
        Runnable end = watcher.subscribe(live(), stays::release);

        leave.run();
        append(1, 2);

        assertThat(stays.tryAcquire(1, TimeUnit.MINUTES)).isTrue();
        assertThat(left.availablePermits()).isZero();
        end.run();
    }

    @ParameterizedTest
    @ValueSource(ints = {0, 1, 900, 2000, 2001})
    void aTailCountsFromTheEndAcrossBlocks(int tail) throws Exception {
        append(0, 2000);

        new LogReader(live(), guard)
                .copy(new LogQuery(false, Instant.EPOCH, OptionalLong.of(tail), Long.MAX_VALUE), printed);

        assertThat(printed.toString(UTF_8)).isEqualTo(numbers(Math.max(0, 2000 - tail), 2000));
    }

    @Test
    void aReaderThatFallsSeveralRotationsBehindLosesAndRepeatsNothing() throws Exception {
        LogRotation rotation = rotation(10, _ -> Files.createFile(live()));
        append(0, 10);
        rotation.rotate("id", live());
        append(10, 20);
        AtomicBoolean first = new AtomicBoolean(true);

        new LogReader(live(), guard)
                .follow(
                        ALL,
                        printed,
                        () -> {
                            for (int file = 2; first.get() && file < 6; file++) {
                                try {
                                    rotation.rotate("id", live());
                                    append(10 * file, 10 * file + 10);
                                } catch (IOException | InterruptedException e) {
                                    throw new AssertionError(e);
                                }
                            }
                            return first.getAndSet(false);
                        },
                        () -> {});

        assertThat(printed.toString(UTF_8)).isEqualTo(numbers(10, 60));
    }

    @Test
    void onlySoManyFilesStayAndTheOlderOnesAreCompressed() throws Exception {
        LogRotation rotation = rotation(4, _ -> Files.createFile(live()));
        for (int i = 0; i < 6; i++) {
            append(0, 1);
            rotation.rotate("id", live());
        }

        assertThat(Directories.list(folder))
                .map(file -> Directories.nameOf(file).replaceFirst("\\d{8}-\\d{6}", "T"))
                .containsExactly("0.log", "0.log.T.gz", "0.log.T.gz", "0.log.T");
    }

    @Test
    void aLogGoesBackIfTheRuntimeCannotReopenIt() throws Exception {
        append(0, 1);

        assertThatThrownBy(() -> rotation(4, _ -> {
                            throw new IOException("down");
                        })
                        .rotate("id", live()))
                .hasMessage("down");

        assertThat(Directories.list(folder)).containsExactly(live());
    }

    private LogRotation rotation(int files, LogRotation.Reopener runtime) {
        return new LogRotation(new AgentSettings.Logs(1, files, Duration.ZERO), runtime, guard, InstantSource.system());
    }

    private Path live() {
        return folder.resolve("0.log");
    }

    private void append(int from, int to) throws IOException {
        Files.writeString(
                live(),
                numbers(from, to).replaceAll("(?m)^(?=.)", "2026-01-01T00:00:00Z stdout F "),
                StandardOpenOption.CREATE,
                StandardOpenOption.APPEND);
    }

    private static String numbers(int from, int to) {
        return IntStream.range(from, to).mapToObj(number -> number + "\n").collect(joining());
    }
}
