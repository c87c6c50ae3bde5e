package io.nodeplane.nftables.kernel;

import io.nodeplane.core.firewall.FilterRule;
import io.nodeplane.core.firewall.Packet;
import io.nodeplane.core.net.IpFamily;
import io.nodeplane.netlink.Attributes;
import io.nodeplane.netlink.NetlinkException;
import io.nodeplane.netlink.Request;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;
import java.util.function.IntPredicate;

/** Runs another program's rule as the kernel would, on registers whose content may be unknown. */
final class ForeignRule {
    private static final int NFTA_RULE_HANDLE = 3;
    private static final int NFTA_RULE_EXPRESSIONS = 4;

    // The first two have these numbers in every expression that loads a register.
    private static final int LOAD_DREG = 1;
    private static final int LOAD_KEY = 2;
    private static final int NFTA_PAYLOAD_BASE = 2;
    private static final int NFTA_PAYLOAD_OFFSET = 3;
    private static final int NFTA_PAYLOAD_LEN = 4;
    private static final int NFTA_BITWISE_SREG = 1;
    private static final int NFTA_BITWISE_DREG = 2;
    private static final int NFTA_BITWISE_MASK = 4;
    private static final int NFTA_BITWISE_XOR = 5;
    private static final int NFTA_CMP_SREG = 1;
    private static final int NFTA_CMP_OP = 2;
    private static final int NFTA_CMP_DATA = 3;
    private static final int NFTA_LOOKUP_DREG = 3;
    private static final int NFTA_IMMEDIATE_DATA = 2;
    private static final int NFTA_DATA_VALUE = 1;
    private static final int NFTA_DATA_VERDICT = 2;
    private static final int NFTA_VERDICT_CODE = 1;
    private static final int NFTA_VERDICT_CHAIN = 2;

    private static final int NFT_REG_VERDICT = 0;
    private static final int NFT_PAYLOAD_NETWORK_HEADER = 1;
    private static final int NFT_PAYLOAD_TRANSPORT_HEADER = 2;
    private static final int NFT_META_NFPROTO = 15;
    private static final int NFT_META_L4PROTO = 16;
    private static final int NFT_CT_STATE = 0;
    private static final int NFT_CT_STATUS = 2;
    private static final int CT_STATE_NEW = 8;
    private static final int IPS_DST_NAT = 0x20;

    private static final Map<Integer, FilterRule.Verdict> VERDICTS = Map.of(
            0,
            FilterRule.Verdict.DROP,
            1,
            FilterRule.Verdict.ACCEPT,
            -1,
            FilterRule.Verdict.CONTINUE,
            -3,
            FilterRule.Verdict.JUMP,
            -4,
            FilterRule.Verdict.GOTO,
            -5,
            FilterRule.Verdict.RETURN);

    /** By the number of the operator, what it asks of a comparison's result. */
    private static final List<IntPredicate> COMPARISONS = List.of(
            order -> order == 0,
            order -> order != 0,
            order -> order < 0,
            order -> order <= 0,
            order -> order > 0,
            order -> order >= 0);

    /** One expression. A register that is absent from the map has an unknown content. */
    @FunctionalInterface
    private interface Step {
        FilterRule.Applies run(Packet packet, Map<Integer, byte[]> registers);
    }

    private final List<Step> steps = new ArrayList<>();
    private FilterRule.Verdict verdict = FilterRule.Verdict.CONTINUE;
    private String target = "";

    private ForeignRule() {}

    static FilterRule decode(Attributes dumped) throws NetlinkException {
        ForeignRule rule = new ForeignRule();
        for (Attributes expression : dumped.has(NFTA_RULE_EXPRESSIONS)
                ? dumped.nested(NFTA_RULE_EXPRESSIONS).allNested(Messages.NFTA_LIST_ELEM)
                : List.<Attributes>of()) {
            if (expression.has(Messages.NFTA_EXPR_DATA)) {
                rule.add(expression.string(Messages.NFTA_EXPR_NAME), expression.nested(Messages.NFTA_EXPR_DATA));
            }
        }
        return new FilterRule(
                "with the handle " + dumped.be64(NFTA_RULE_HANDLE), rule::test, rule.verdict, rule.target);
    }

    private FilterRule.Applies test(Packet packet) {
        Map<Integer, byte[]> registers = new HashMap<>();
        FilterRule.Applies all = FilterRule.Applies.YES;
        for (Step step : steps) {
            all = all.and(step.run(packet, registers));
        }
        return all;
    }

    private void add(String name, Attributes data) throws NetlinkException {
        switch (name) {
            case "counter", "log" -> {}
            case "reject" -> verdict = FilterRule.Verdict.REJECT;
            case "queue" -> verdict = FilterRule.Verdict.UNKNOWN;
            case "immediate" -> immediate(data);
            case "payload", "meta", "ct" -> {
                if (data.has(LOAD_DREG)) { // Without it, the expression sets the field.
                    load(
                            data.be32(LOAD_DREG),
                            name.equals("payload") ? payload(data) : fact(name, data.be32(LOAD_KEY)));
                }
            }
            case "bitwise" -> bitwise(data);
            case "cmp" -> compare(data);
            default -> {
                if (name.equals("lookup")
                        && data.has(NFTA_LOOKUP_DREG)
                        && data.be32(NFTA_LOOKUP_DREG) == NFT_REG_VERDICT) {
                    verdict = FilterRule.Verdict.UNKNOWN;
                }
                steps.add((_, registers) -> {
                    registers.clear();
                    return FilterRule.Applies.MAYBE;
                });
            }
        }
    }

    private void immediate(Attributes data) throws NetlinkException {
        if (data.be32(LOAD_DREG) == NFT_REG_VERDICT) {
            Attributes given = data.nested(NFTA_IMMEDIATE_DATA).nested(NFTA_DATA_VERDICT);
            verdict = VERDICTS.getOrDefault(given.be32(NFTA_VERDICT_CODE), FilterRule.Verdict.UNKNOWN);
            target = given.has(NFTA_VERDICT_CHAIN) ? given.string(NFTA_VERDICT_CHAIN) : "";
        } else {
            load(data.be32(LOAD_DREG), _ -> Optional.empty());
        }
    }

    private void load(int register, Function<Packet, Optional<byte[]>> field) {
        steps.add((packet, registers) -> {
            registers.compute(register, (_, _) -> field.apply(packet).orElse(null));
            return FilterRule.Applies.YES;
        });
    }

    private void bitwise(Attributes data) throws NetlinkException {
        int from = data.be32(NFTA_BITWISE_SREG);
        int to = data.be32(NFTA_BITWISE_DREG);
        byte[] mask =
                data.has(NFTA_BITWISE_MASK) ? data.nested(NFTA_BITWISE_MASK).bytes(NFTA_DATA_VALUE) : new byte[0];
        byte[] xor = data.has(NFTA_BITWISE_XOR) ? data.nested(NFTA_BITWISE_XOR).bytes(NFTA_DATA_VALUE) : new byte[0];
        steps.add((_, registers) -> {
            byte[] value = registers.get(from);
            registers.remove(to);
            if (value != null && value.length == mask.length && value.length == xor.length) {
                byte[] result = new byte[value.length];
                for (int i = 0; i < result.length; i++) {
                    result[i] = (byte) ((value[i] & mask[i]) ^ xor[i]);
                }
                registers.put(to, result);
            }
            return FilterRule.Applies.YES;
        });
    }

    private void compare(Attributes data) throws NetlinkException {
        int register = data.be32(NFTA_CMP_SREG);
        int operator = data.be32(NFTA_CMP_OP);
        byte[] wanted = data.nested(NFTA_CMP_DATA).bytes(NFTA_DATA_VALUE);
        steps.add((_, registers) -> FilterRule.Applies.of(Optional.ofNullable(registers.get(register))
                .filter(value -> value.length == wanted.length && operator >= 0 && operator < COMPARISONS.size())
                .map(value -> COMPARISONS.get(operator).test(Arrays.compareUnsigned(value, wanted)))));
    }

    /** The destination's address or a prefix of it, the protocol, and the destination's port. */
    private static Function<Packet, Optional<byte[]>> payload(Attributes data) throws NetlinkException {
        int base = data.be32(NFTA_PAYLOAD_BASE);
        int offset = data.be32(NFTA_PAYLOAD_OFFSET);
        int length = data.be32(NFTA_PAYLOAD_LEN);
        return packet -> {
            boolean v4 = packet.family() == IpFamily.IPV4;
            if (base == NFT_PAYLOAD_NETWORK_HEADER
                    && offset == (v4 ? 16 : 24)
                    && length > 0
                    && length <= packet.family().bits() / Byte.SIZE) {
                return packet.destination().map(address -> Arrays.copyOf(address.bytes(), length));
            }
            if (base == NFT_PAYLOAD_NETWORK_HEADER && offset == (v4 ? 9 : 6) && length == 1) {
                return protocolOf(packet);
            }
            return base == NFT_PAYLOAD_TRANSPORT_HEADER && offset == 2 && length == 2
                    ? packet.port().stream()
                            .mapToObj(port -> ByteBuffer.allocate(2)
                                    .putShort((short) port)
                                    .array())
                            .findFirst()
                    : Optional.empty();
        };
    }

    private static Function<Packet, Optional<byte[]>> fact(String expression, int key) {
        if (expression.equals("meta")) {
            return switch (key) {
                case NFT_META_NFPROTO ->
                    packet -> Optional.of(new byte[] {packet.family().number()});
                case NFT_META_L4PROTO -> ForeignRule::protocolOf;
                default -> _ -> Optional.empty();
            };
        }
        return _ -> Optional.ofNullable(Map.of(NFT_CT_STATE, CT_STATE_NEW, NFT_CT_STATUS, IPS_DST_NAT)
                        .get(key))
                .map(bits -> Request.hostOrder(Integer.BYTES).putInt(bits).array());
    }

    private static Optional<byte[]> protocolOf(Packet packet) {
        return packet.protocol().map(protocol -> new byte[] {(byte) protocol.number()});
    }
}
