package io.nodeplane.cri.log;

import io.nodeplane.agent.task.Job;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.ByteBuffer;
import java.nio.channels.Channels;
import java.nio.channels.FileChannel;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.function.BooleanSupplier;

/** Reads a container attempt's log from its live file on, and can follow it through any number of rotations. */
public final class LogReader {
    /** A busy log is read in batches, not after each line. */
    private static final Duration BETWEEN_READS = Duration.ofMillis(20);

    private static final Duration AFTER_ROTATION = Duration.ofMillis(100);
    private static final int BLOCK = 16 << 10;

    /** A live file, and the rotated ones that were there before it. */
    private record Opened(FileChannel channel, List<Path> earlier) {}

    private final LogFiles files;
    private final LogRotation.Guard guard;

    public LogReader(Path live, LogRotation.Guard guard) {
        this.files = new LogFiles(live);
        this.guard = guard;
    }

    /** Prints what the log holds now. */
    public void copy(LogQuery query, OutputStream out) throws IOException, InterruptedException {
        follow(query, out, () -> false, () -> {});
    }

    /**
     * Returns at the end of the log once {@code mayGrow} is false.
     *
     * @param awaitChange returns when the log or {@code mayGrow} may have changed since it last returned
     */
    public void follow(LogQuery query, OutputStream out, BooleanSupplier mayGrow, Job.Work awaitChange)
            throws IOException, InterruptedException {
        LogPrinter printer = new LogPrinter(query, out, guard.turn);
        Opened current = open();
        try {
            if (query.tail().isPresent()) {
                current.channel()
                        .position(startOfTail(current.channel(), query.tail().getAsLong()));
            }
            while (!printer.isFull()) {
                // Check both before the read, so that the read sees all that was written until then.
                boolean grows = mayGrow.getAsBoolean();
                boolean rotated = !rotatedSince(current).isEmpty();
                printer.drain(Channels.newInputStream(current.channel()));
                if (rotated) {
                    current = catchUp(current, printer);
                } else if (grows) {
                    Thread.sleep(BETWEEN_READS);
                    awaitChange.run();
                } else {
                    return;
                }
            }
        } finally {
            current.channel().close();
        }
    }

    /**
     * Catches up after a rotation. The first newly rotated file is the one just read; a slow reader may have missed
     * more.
     */
    private Opened catchUp(Opened done, LogPrinter printer) throws IOException, InterruptedException {
        Thread.sleep(
                AFTER_ROTATION); // The runtime may finish a write to the old file just after it has opened the new one.
        printer.drain(Channels.newInputStream(done.channel()));
        Opened next = open();
        try {
            for (Path missed : next.earlier().stream()
                    .filter(file -> !done.earlier().contains(file))
                    .skip(1)
                    .toList()) {
                try (InputStream in = LogFiles.open(missed)) {
                    printer.drain(in);
                }
            }
        } catch (IOException e) {
            next.channel().close();
            throw e;
        }
        done.channel().close();
        return next;
    }

    private Opened open() throws IOException, InterruptedException {
        return guard.between(files.live(), () -> {
            List<Path> earlier = files.rotated();
            return new Opened(FileChannel.open(files.live()), earlier);
        });
    }

    private List<Path> rotatedSince(Opened opened) throws IOException, InterruptedException {
        return guard.between(files.live(), files::rotated).stream()
                .filter(file -> !opened.earlier().contains(file))
                .toList();
    }

    /** The offset of the last {@code records} records. An unfinished last record does not count. */
    private long startOfTail(FileChannel file, long records) throws IOException {
        ByteBuffer block = ByteBuffer.allocate(BLOCK);
        long ends = 0;
        for (long end = file.size(); end > 0; end -= BLOCK) {
            long start = Math.max(0, end - BLOCK);
            guard.turn.lock();
            try {
                file.read(block.clear().limit((int) (end - start)), start);
                for (int i = block.position() - 1; i >= 0; i--) {
                    if (block.get(i) == '\n' && ends++ == records) {
                        return start + i + 1;
                    }
                }
            } finally {
                guard.turn.unlock();
            }
        }
        return 0;
    }
}
