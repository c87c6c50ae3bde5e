package io.nodeplane.it;

import io.nodeplane.lab.Daemon;
import io.nodeplane.lab.Scratch;
import java.nio.file.Path;
import java.time.Duration;

/** What a running program holds at one moment, without its children. */
record ProcessUsage(long residentMib, long peakMib, long threads, long descriptors, Duration cpu) {
    static ProcessUsage of(Daemon program) {
        Path process = Path.of("/proc", Long.toString(program.pid()));
        String status = Scratch.read(process.resolve("status"));
        return new ProcessUsage(
                field(status, "VmRSS") / 1024,
                field(status, "VmHWM") / 1024,
                field(status, "Threads"),
                Scratch.list(process.resolve("fd")).size(),
                ProcessHandle.of(program.pid())
                        .flatMap(handle -> handle.info().totalCpuDuration())
                        .orElseThrow());
    }

    private static long field(String status, String name) {
        return status.lines()
                .filter(line -> line.startsWith(name + ":"))
                .mapToLong(line -> Long.parseLong(line.replaceAll("\\D", "")))
                .findFirst()
                .orElseThrow();
    }
}
