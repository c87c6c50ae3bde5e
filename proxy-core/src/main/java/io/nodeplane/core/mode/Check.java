package io.nodeplane.core.mode;

import java.util.List;

/** Collects the findings on one subject. */
public final class Check {
    private final String name;
    private final List<Finding> findings;
    private boolean troubled;

    public Check(String name, List<Finding> findings) {
        this.name = name;
        this.findings = findings;
    }

    /** The fix for a kernel module that is missing. */
    public static String load(String module) {
        return "run modprobe " + module + " on the host, and list it in /etc/modules-load.d";
    }

    /** Reports success, unless a problem has been reported already. */
    public void otherwiseOk(String message) {
        if (!troubled) {
            findings.add(new Finding(name, Finding.Level.OK, message, null));
        }
    }

    public void warning(String message, String fix) {
        add(Finding.Level.WARNING, message, fix);
    }

    public void error(String message, String fix) {
        add(Finding.Level.ERROR, message, fix);
    }

    /** Takes the fix from a message of the form "cause; fix", and uses {@code fallbackFix} if the message has none. */
    public void error(Exception refusal, String fallbackFix) {
        String text = String.valueOf(refusal.getMessage());
        int split = text.lastIndexOf("; ");
        error(split < 0 ? text : text.substring(0, split), split < 0 ? fallbackFix : text.substring(split + 2));
    }

    private void add(Finding.Level level, String message, String fix) {
        troubled = true;
        findings.add(new Finding(name, level, message, fix));
    }
}
