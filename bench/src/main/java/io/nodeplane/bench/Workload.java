package io.nodeplane.bench;

import static java.nio.charset.StandardCharsets.US_ASCII;
import static java.util.stream.Collectors.joining;

import io.nodeplane.lab.Network;
import java.net.InetAddress;
import java.nio.ByteBuffer;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.List;
import java.util.UUID;
import java.util.stream.IntStream;

/** A cluster of ClusterIP Services, each with one slice as the control plane would write it. */
public final class Workload {
    public static final int ENDPOINTS = 10;

    /** How many sets of pods a Service goes through before their addresses repeat. */
    private static final int GENERATIONS = 8;

    /** As many as {@link #POD_CIDR} has room for. */
    public static final int MOST_SERVICES = 52_000;

    public static final String POD_CIDR = "10.128.0.0/10";
    public static final int PORT = 80;

    private static final int NODES = 100;

    private static final String SERVICE_FIELDS = """
            {"f:metadata":{"f:labels":{".":{},"f:app":{}}},"f:spec":{"f:clusterIP":{},"f:internalTrafficPolicy":{},\
            "f:ports":{".":{},"k:{\\"port\\":80,\\"protocol\\":\\"TCP\\"}":{".":{},"f:name":{},"f:port":{},\
            "f:protocol":{},"f:targetPort":{}}},"f:selector":{},"f:sessionAffinity":{},"f:type":{}}}""";

    /** Which pods an address belongs to. */
    public record Pods(int service, int generation) {
        public static Pods owning(InetAddress address) {
            int set = (ByteBuffer.wrap(address.getAddress()).getInt() & 0x3fffff) / ENDPOINTS;
            return new Pods(set / GENERATIONS, set % GENERATIONS);
        }

        public Pods next() {
            return new Pods(service, (generation + 1) % GENERATIONS);
        }

        public List<String> addresses() {
            int first = (service * GENERATIONS + generation) * ENDPOINTS;
            return IntStream.range(first, first + ENDPOINTS)
                    .mapToObj(
                            number -> "10." + (128 + (number >> 16)) + "." + (number >> 8 & 255) + "." + (number & 255))
                    .toList();
        }
    }

    private Workload() {}

    public static String clusterIp(int service) {
        return "10.96." + (1 + service / 250) + "." + (1 + service % 250);
    }

    public static String serviceName(int service) {
        return "svc-" + service;
    }

    public static String sliceName(int service) {
        return serviceName(service) + "-x7k2p";
    }

    public static List<String> firstPods(int service) {
        return new Pods(service, 0).addresses();
    }

    /** As a client sends it. */
    public static String service(int number) {
        return service(number, "");
    }

    /** As a client sends it. */
    public static String slice(int number, List<String> pods) {
        return slice(number, pods, "");
    }

    /** With the metadata that the API server adds. */
    public static String servedService(int number) {
        return service(number, serverMetadata(serviceUid(number), "kubectl-create", "v1", SERVICE_FIELDS));
    }

    /** With the metadata that the API server adds. */
    public static String servedSlice(int number, List<String> pods) {
        String fields = """
            {"f:addressType":{},"f:endpoints":{},"f:metadata":{"f:annotations":{".":{},\
            "f:endpoints.kubernetes.io/last-change-trigger-time":{}},"f:generateName":{},"f:labels":{".":{},"f:app":{},\
            "f:endpointslice.kubernetes.io/managed-by":{},"f:kubernetes.io/service-name":{}},\
            "f:ownerReferences":{".":{},"k:{\\"uid\\":\\"%s\\"}":{}}},"f:ports":{}}""".formatted(serviceUid(number));
        return slice(
                number,
                pods,
                serverMetadata(new UUID(-2, number), "kube-controller-manager", "discovery.k8s.io/v1", fields));
    }

    private static String service(int number, String moreMetadata) {
        return """
                {"kind":"Service","apiVersion":"v1","metadata":{"name":"%1$s","namespace":"default",\
                "labels":{"app":"%1$s"}%3$s},"spec":{"ports":[{"name":"http","protocol":"TCP","port":80,\
                "targetPort":8080}],"selector":{"app":"%1$s"},"clusterIP":"%2$s","clusterIPs":["%2$s"],\
                "type":"ClusterIP","sessionAffinity":"None","ipFamilies":["IPv4"],"ipFamilyPolicy":"SingleStack",\
                "internalTrafficPolicy":"Cluster"},"status":{"loadBalancer":{}}}""".formatted(serviceName(number), clusterIp(number), moreMetadata);
    }

    private static String slice(int number, List<String> pods, String moreMetadata) {
        String endpoints = IntStream.range(0, pods.size())
                .mapToObj(position -> endpoint(number, position, pods.get(position)))
                .collect(joining(","));
        return """
                {"kind":"EndpointSlice","apiVersion":"discovery.k8s.io/v1","metadata":{"name":"%2$s",\
                "generateName":"%1$s-","namespace":"default","labels":{"app":"%1$s",\
                "endpointslice.kubernetes.io/managed-by":"endpointslice-controller.k8s.io",\
                "kubernetes.io/service-name":"%1$s"},\
                "annotations":{"endpoints.kubernetes.io/last-change-trigger-time":"%3$s"},\
                "ownerReferences":[{"apiVersion":"v1","kind":"Service","name":"%1$s","uid":"%4$s","controller":true,\
                "blockOwnerDeletion":true}]%5$s},"addressType":"IPv4","endpoints":[%6$s],\
                "ports":[{"name":"http","protocol":"TCP","port":8080}]}""".formatted(
                        serviceName(number), sliceName(number), now(), serviceUid(number), moreMetadata, endpoints);
    }

    /** One endpoint in {@link #NODES} runs on the node under test, and it is never a slice's first. */
    private static String endpoint(int service, int position, String address) {
        int node = (service * ENDPOINTS + position) % NODES;
        UUID uid = UUID.nameUUIDFromBytes(address.getBytes(US_ASCII));
        return """
                {"addresses":["%s"],"conditions":{"ready":true,"serving":true,"terminating":false},\
                "targetRef":{"kind":"Pod","namespace":"default","name":"%s-5d8f7c9b64-%.5s","uid":"%s"},\
                "nodeName":"%s","zone":"zone-%c"}""".formatted(
                        address,
                        serviceName(service),
                        uid,
                        uid,
                        node == NODES - 1 ? Network.NODE_NAME : "node-" + node,
                        'a' + node % 3);
    }

    private static String serverMetadata(UUID uid, String manager, String apiVersion, String fields) {
        return """
                ,"uid":"%1$s","resourceVersion":"123456","creationTimestamp":"%2$s","managedFields":[{"manager":"%3$s",\
                "operation":"Update","apiVersion":"%4$s","time":"%2$s","fieldsType":"FieldsV1","fieldsV1":%5$s}]""".formatted(uid, now(), manager, apiVersion, fields);
    }

    private static UUID serviceUid(int service) {
        return new UUID(-1, service);
    }

    private static Instant now() {
        return Instant.now().truncatedTo(ChronoUnit.SECONDS);
    }
}
