package io.nodeplane.bench.report;

import java.util.Optional;

/**
 * Our figure beside another, and how that compares with the target.
 *
 * @param against whose the other figure is
 */
record Row(String measure, Optional<Figure> ours, String against, Optional<Figure> other, Target target) {
    enum Verdict {
        MET("met"),
        MISSED("missed"),
        /** A figure is missing, or the cap came too early to tell. */
        OPEN("not shown"),
        NO_TARGET("");

        final String text;

        Verdict(String text) {
            this.text = text;
        }
    }

    Verdict verdict() {
        return switch (target) {
            case Target.Better better -> verdict(1 / better.times());
            case Target.Within within -> verdict(within.times());
            case Target.None _ -> Verdict.NO_TARGET;
        };
    }

    String ratio() {
        if (ours.isEmpty()
                || other.isEmpty()
                || ours.get().capped()
                || other.get().value() <= 0) {
            return "";
        }
        double share = ours.get().value() / other.get().value();
        boolean capped = other.get().capped();
        if (!(target instanceof Target.Within) && share > 0 && (share <= 1 || capped)) {
            return (capped ? "over " : "") + Metric.number(1 / share) + "× " + target.word();
        }
        return (capped ? "under " : "") + Metric.number(share) + "× as much";
    }

    private Verdict verdict(double largestShare) {
        if (ours.isEmpty() || other.isEmpty()) {
            return Verdict.OPEN;
        }
        if (ours.get().value() <= largestShare * other.get().value()) {
            return ours.get().capped() ? Verdict.OPEN : Verdict.MET;
        }
        return other.get().capped() ? Verdict.OPEN : Verdict.MISSED;
    }
}
