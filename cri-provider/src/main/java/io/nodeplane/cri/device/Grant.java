package io.nodeplane.cri.device;

import io.nodeplane.cri.proto.Cri;
import io.nodeplane.cri.proto.Plugins;
import java.util.List;
import java.util.Optional;
import java.util.TreeMap;

/** The devices of one resource that a container holds, and what their plugin has said it needs. That is empty until it has. */
record Grant(
        String podUid, String container, String resource, List<Device> devices, Optional<Plugins.Allocation> reply) {
    List<String> ids() {
        return devices.stream().map(Device::id).toList();
    }

    boolean isOf(String uid, String name) {
        return podUid.equals(uid) && container.equals(name);
    }

    Grant with(Plugins.Allocation answer) {
        return new Grant(podUid, container, resource, devices, Optional.of(answer));
    }

    /** What the pod's spec or the agent has set already wins. */
    void addTo(Cri.ContainerConfig.Builder config) {
        Plugins.Allocation needs = reply.orElseThrow();
        new TreeMap<>(needs.getVariablesMap()).forEach((name, value) -> {
            if (config.getVariablesList().stream()
                    .noneMatch(set -> set.getName().equals(name))) {
                config.addVariables(Cri.Variable.newBuilder().setName(name).setValue(value));
            }
        });
        needs.getAnnotationsMap()
                .forEach((key, value) -> config.putAnnotations(key, config.getAnnotationsOrDefault(key, value)));
        for (Plugins.Allocation.Mount mount : needs.getMountsList()) {
            if (config.getMountsList().stream()
                    .noneMatch(set -> set.getContainerPath().equals(mount.getContainerPath()))) {
                config.addMounts(Cri.Mount.newBuilder()
                        .setContainerPath(mount.getContainerPath())
                        .setHostPath(mount.getHostPath())
                        .setReadonly(mount.getReadOnly()));
            }
        }
        for (Plugins.Allocation.DeviceFile file : needs.getDevicesList()) {
            if (config.getDevicesList().stream()
                    .noneMatch(set -> set.getContainerPath().equals(file.getContainerPath()))) {
                config.addDevices(Cri.Device.newBuilder()
                        .setContainerPath(file.getContainerPath())
                        .setHostPath(file.getHostPath())
                        .setPermissions(file.getPermissions()));
            }
        }
        needs.getCdiDevicesList()
                .forEach(device -> config.addCdiDevices(Cri.Text.newBuilder().setValue(device.getName())));
    }
}
