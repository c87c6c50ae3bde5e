package io.nodeplane.bench.compare;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import io.nodeplane.lab.Scratch;
import io.nodeplane.lab.Wait;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.LongStream;
import java.util.stream.Stream;

/** What the kernel has counted for some programs. */
record Usage(List<ProcessHandle> programs) {
    /** USER_HZ is 100 on every Linux that Java runs on. */
    private static final double MILLIS_PER_TICK = 10;

    private static final Duration GLANCE = Duration.ofMillis(100);

    /** With their children, both those that have ended and those that still run. */
    double cpuMillis() {
        return MILLIS_PER_TICK
                * programs.stream()
                        .flatMap(program -> Stream.concat(Stream.of(program), program.descendants()))
                        .flatMapToLong(process -> ticksIn(read(process, "stat")))
                        .sum();
    }

    double residentMebibytes() {
        return mebibytes("VmRSS");
    }

    double privateMebibytes() {
        return mebibytes("RssAnon");
    }

    /** The time that the threads of this name have spent in the kernel. */
    double systemMillisOf(String thread) {
        return MILLIS_PER_TICK
                * programs.stream()
                        .flatMap(program -> Scratch.list(Path.of("/proc/" + program.pid() + "/task")).stream()
                                .map(task -> read(program, "task/" + task + "/stat")))
                        .filter(stat -> stat.contains("(" + thread + ")"))
                        .mapToLong(stat -> ticksIn(stat).skip(1).findFirst().orElseThrow())
                        .sum();
    }

    double peakMebibytes() {
        return mebibytes("VmHWM");
    }

    /** Returns once they have next to stopped working, or after the longest wait. */
    void awaitIdle(Duration longest) {
        Wait.atMost(longest, () -> {
            double before = cpuMillis();
            Wait.pause(GLANCE);
            return cpuMillis() - before <= MILLIS_PER_TICK;
        });
    }

    private double mebibytes(String field) {
        Pattern line = Pattern.compile(field + ":\\s+(\\d+) kB");
        return programs.stream()
                .mapToDouble(program -> {
                    Matcher found = line.matcher(read(program, "status"));
                    if (!found.find()) {
                        throw new IllegalStateException("process " + program.pid() + " has ended");
                    }
                    return Long.parseLong(found.group(1)) / 1024.0;
                })
                .sum();
    }

    /** utime, stime, cutime and cstime. */
    private static LongStream ticksIn(String stat) {
        return Stream.of(stat.substring(stat.lastIndexOf(')') + 1).strip().split(" ", -1))
                .skip(11)
                .limit(4)
                .mapToLong(Long::parseLong);
    }

    /** Empty for a process that has ended. */
    private static String read(ProcessHandle process, String file) {
        try {
            return Files.readString(Path.of("/proc", Long.toString(process.pid()), file), ISO_8859_1);
        } catch (IOException ended) {
            return "";
        }
    }
}
