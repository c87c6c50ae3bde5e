package io.nodeplane.daemon.doctor;

import java.util.List;

/** Collects the findings on one subject. */
final class Check {
    private final String name;
    private final List<Finding> findings;
    private boolean troubled;

    Check(String name, List<Finding> findings) {
        this.name = name;
        this.findings = findings;
    }

    /** Says so only if nothing has been found wrong. */
    void otherwiseOk(String message) {
        if (!troubled) {
            findings.add(new Finding(name, Finding.Level.OK, message, null));
        }
    }

    void warning(String message, String fix) {
        add(Finding.Level.WARNING, message, fix);
    }

    void error(String message, String fix) {
        add(Finding.Level.ERROR, message, fix);
    }

    /** Our errors end in "; what to do" where they can tell. The fallback is for the others. */
    void error(Exception refusal, String fallbackFix) {
        String text = String.valueOf(refusal.getMessage());
        int split = text.lastIndexOf("; ");
        error(split < 0 ? text : text.substring(0, split), split < 0 ? fallbackFix : text.substring(split + 2));
    }

    private void add(Finding.Level level, String message, String fix) {
        troubled = true;
        findings.add(new Finding(name, level, message, fix));
    }
}
