package io.nodeplane.daemon.doctor;

import io.nodeplane.core.mode.Check;
import io.nodeplane.core.mode.Finding;
import io.nodeplane.core.mode.Proxier;
import io.nodeplane.core.mode.ProxyMode;
import io.nodeplane.core.net.IpFamily;
import io.nodeplane.daemon.config.Configuration;
import io.nodeplane.daemon.config.Flags;
import io.nodeplane.daemon.config.Settings;
import io.nodeplane.daemon.host.Modes;
import io.nodeplane.daemon.host.Privileges;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;

/** Runs every check, except those that an earlier failure makes impossible. */
public final class Doctor {
    private final List<Finding> findings = new ArrayList<>();

    private Doctor() {}

    public static List<Finding> examine(Flags flags) {
        Doctor doctor = new Doctor();
        Check check = doctor.check("config");
        Configuration configuration;
        Settings settings;
        try {
            configuration = new Configuration(flags);
            settings = Settings.of(configuration);
        } catch (IOException e) {
            check.error(e, "correct it; nothing else can be checked until then");
            return doctor.findings;
        }
        configuration.warnings().forEach(warning -> check.warning(warning, "remove it, or move it to where it counts"));
        check.otherwiseOk(settings.mode() + " mode on Node " + settings.proxy().nodeName());
        Modes modes = new Modes(settings);
        List<IpFamily> families = doctor.examineKernel(settings, modes.chosen());
        SourceChecks.run(configuration, settings, families, doctor.check("source"));
        OtherProxyChecks.run(settings, modes, families, doctor.check("rivals"));
        return doctor.findings;
    }

    /** Returns the families whose tables can be read. */
    private List<IpFamily> examineKernel(Settings settings, ProxyMode mode) {
        Check toolsCheck = check("tools");
        Proxier proxier;
        try {
            Privileges.requireNetAdmin();
            proxier = mode.onThisHost();
        } catch (IOException e) {
            toolsCheck.error(e, "install what " + mode.name() + " mode needs");
            Stream.of("modules", "sysctls")
                    .forEach(name ->
                            check(name).error("not checked", "mend the finding on tools, and run doctor again"));
            return List.of();
        }
        KernelChecks kernel = new KernelChecks(settings, proxier);
        kernel.tools(toolsCheck);
        kernel.modules(check("modules"));
        kernel.sysctls(check("sysctls"));
        return List.copyOf(proxier.families());
    }

    private Check check(String name) {
        return new Check(name, findings);
    }
}
