package io.nodeplane.bench.report;

import static org.assertj.core.api.Assertions.assertThat;

import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class RowTest {
    private static final Subject OURS = new Subject(false, "iptables", "nft", 5000);
    private static final Target HUNDREDFOLD = new Target.Better(100, "sooner");

    @Test
    void aTargetIsMetOrMissedByTheRatio() {
        assertThat(judge(start(4), start(892), HUNDREDFOLD)).isEqualTo("223× sooner: met");
        assertThat(judge(start(10), start(892), HUNDREDFOLD)).isEqualTo("89.2× sooner: missed");
        assertThat(judge(start(6), start(4), new Target.Within(1))).isEqualTo("1.5× as much: missed");
        assertThat(judge(start(4), start(4), new Target.Within(1))).isEqualTo("1× as much: met");
    }

    @Test
    void aCappedPeerProvesATargetButNeverAMiss() {
        assertThat(judge(start(2), start(300).cappedIf(true), HUNDREDFOLD)).isEqualTo("over 150× sooner: met");
        assertThat(judge(start(4), start(300).cappedIf(true), HUNDREDFOLD)).isEqualTo("over 75× sooner: not shown");
    }

    @Test
    void ourOwnCappedFigureMeetsNothing() {
        assertThat(judge(start(1).cappedIf(true), start(892), HUNDREDFOLD)).isEqualTo(": not shown");
        assertThat(judge(start(300).cappedIf(true), start(892), HUNDREDFOLD)).isEqualTo(": missed");
    }

    @Test
    void percentilesGoByNearestRank() {
        List<Double> samples =
                IntStream.rangeClosed(1, 1000).mapToObj(i -> 1001.0 - i).toList();
        assertThat(Figure.percentile(samples, 99)).isEqualTo(990);
        assertThat(Figure.percentile(List.of(9.0, 1.0, 5.0), 50)).isEqualTo(5);
    }

    @Test
    void theJsonHoldsAllThatTheTableNeeds(@TempDir Path folder) {
        Results results = new Results(
                        new Results.Setting("compare", "a machine", true, 100, 5000, 1000, 50),
                        List.of(OURS, OURS.asUpstream()),
                        List.of(start(2)),
                        List.of("A note."))
                .with(Figure.reading(OURS.asUpstream(), Metric.COLD_START, 300).cappedIf(true));
        Report.write(results, folder.resolve("run.json"));

        assertThat(Report.summary(Results.read(folder.resolve("run.json"))))
                .contains(
                        "| Cold start, nft tools | 2 s | kube-proxy | over 300 s (capped) | over 150× sooner | 100× sooner | met |")
                .contains(
                        "| CPU per change, nft tools | not reached | kube-proxy | not reached |  | 8× less | not shown |")
                .contains("A note.")
                .doesNotContain("legacy");
    }

    private static Figure start(double seconds) {
        return Figure.reading(OURS, Metric.COLD_START, seconds);
    }

    private static String judge(Figure ours, Figure other, Target target) {
        Row row = new Row("", Optional.of(ours), "", Optional.of(other), target);
        return row.ratio() + ": " + row.verdict().text;
    }
}
