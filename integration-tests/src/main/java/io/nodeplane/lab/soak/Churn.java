package io.nodeplane.lab.soak;

import io.fabric8.kubernetes.api.model.Service;
import io.fabric8.kubernetes.api.model.discovery.v1.EndpointSlice;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientException;
import io.nodeplane.lab.LabService;
import io.nodeplane.lab.Network;
import io.nodeplane.lab.Variant;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Random;
import java.util.Set;
import java.util.concurrent.locks.Lock;
import java.util.concurrent.locks.ReentrantLock;
import java.util.stream.IntStream;

/** Keeps creating, changing and deleting Services and slices, while their number stays the same. */
final class Churn implements AutoCloseable {
    /** Enough for the dispatch trees to branch. */
    private static final int SERVICES = 50;

    /** Each costs the proxy a descriptor, so they move from Service to Service but keep their number. */
    private static final int HEALTH_CHECK_PORTS = 6;

    private static final int SPARE_NUMBERS = 5;
    private static final Duration PAUSE = Duration.ofMillis(200);

    private final KubernetesClient api;
    private final Random random;
    private final RandomObjects objects;
    private final Report report;
    private final Ticker ticker;
    private final List<RandomObjects.Identity> services = new ArrayList<>();

    /** Few, so that addresses and node ports are often reused at once. */
    private final List<Integer> freeNumbers =
            new ArrayList<>(IntStream.range(0, SERVICES + SPARE_NUMBERS).boxed().toList());

    private final Set<String> slices = new HashSet<>();
    private final Set<RandomObjects.Identity> healthChecked = new HashSet<>();
    private final Lock pause = new ReentrantLock(true);
    private int created;

    Churn(KubernetesClient api, Network net, Variant variant, long seed, Report report) {
        this.api = api;
        this.random = new Random(seed);
        this.objects = new RandomObjects(random, List.of(net.localA, net.localB, net.remoteA), variant);
        this.report = report;
        this.ticker = new Ticker(report);
    }

    void start() {
        while (services.size() < SERVICES) {
            create();
        }
        ticker.every(PAUSE, "the churn", () -> whilePaused(this::step));
    }

    void whilePaused(Runnable action) {
        pause.lock();
        try {
            action.run();
        } finally {
            pause.unlock();
        }
    }

    @Override
    public void close() {
        ticker.close();
    }

    private void step() {
        RandomObjects.Identity service = services.get(random.nextInt(services.size()));
        switch (random.nextInt(10)) {
            case 0 -> {
                delete(service);
                create();
            }
            case 1, 2 -> write(service, false);
            case 3 -> deleteSlice(someSlice(service));
            default -> writeSlice(someSlice(service));
        }
    }

    private void create() {
        // Names never come back, so that anything kept by name would show as growth.
        RandomObjects.Identity service = objects.identity(
                "churn-" + created++, freeNumbers.remove(/* index */ random.nextInt(freeNumbers.size())));
        services.add(service);
        writeSlice(objects.slice(service, false, 0));
        write(service, true);
        writeSlice(objects.slice(service, true, 0));
    }

    private void write(RandomObjects.Identity identity, boolean isNew) {
        boolean getsPort = !healthChecked.remove(identity) && healthChecked.size() < HEALTH_CHECK_PORTS;
        if (getsPort) {
            healthChecked.add(identity);
        }
        Service service = objects.service(identity, getsPort);
        Service stored = store(service, isNew);
        report.count(isNew ? "changes: Services created" : "changes: Services updated");
        if (service.getSpec().getType().equals("LoadBalancer")) {
            stored.setStatus(objects.status());
            api.resource(stored).updateStatus();
            report.count("changes: Services updated");
        }
    }

    /** The API server's own repair loop can mark a node port as taken just after it was freed. */
    private Service store(Service service, boolean isNew) {
        try {
            return isNew
                    ? api.resource(service).create()
                    : api.resource(service).update();
        } catch (KubernetesClientException e) {
            if (!String.valueOf(e.getMessage()).contains("port is already allocated")) {
                throw e;
            }
            service.getSpec().getPorts().forEach(port -> port.setNodePort(null));
            service.getSpec().setHealthCheckNodePort(null);
            return isNew
                    ? api.resource(service).create()
                    : api.resource(service).update();
        }
    }

    private void delete(RandomObjects.Identity service) {
        api.services()
                .inNamespace(LabService.NAMESPACE)
                .withName(service.name())
                .delete();
        report.count("changes: Services deleted");
        for (int index = 0; index < 2; index++) {
            deleteSlice(objects.slice(service, false, index));
            deleteSlice(objects.slice(service, true, index));
        }
        services.remove(service);
        healthChecked.remove(service);
        freeNumbers.add(service.number());
    }

    private EndpointSlice someSlice(RandomObjects.Identity service) {
        return objects.slice(service, random.nextBoolean(), random.nextInt(2));
    }

    private void writeSlice(EndpointSlice slice) {
        if (slices.add(slice.getMetadata().getName())) {
            api.resource(slice).create();
        } else {
            api.resource(slice).update();
        }
        report.count("changes: slices written");
    }

    private void deleteSlice(EndpointSlice slice) {
        if (slices.remove(slice.getMetadata().getName())) {
            api.resource(slice).delete();
            report.count("changes: slices deleted");
        }
    }
}
