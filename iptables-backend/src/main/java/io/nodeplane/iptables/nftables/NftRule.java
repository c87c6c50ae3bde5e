package io.nodeplane.iptables.nftables;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.nodeplane.iptables.rule.Rule;
import io.nodeplane.netlink.Attributes;
import io.nodeplane.netlink.NetlinkException;
import io.nodeplane.netlink.Request;
import java.io.ByteArrayOutputStream;
import java.util.List;
import java.util.Set;

/** A rule of any program's, of which only the comment and the target are decoded. See {@link Rule#outline}. */
public record NftRule(long handle, Rule outline) {
    static final int NFTA_RULE_TABLE = 1;
    static final int NFTA_RULE_CHAIN = 2;
    static final int NFTA_RULE_HANDLE = 3;

    private static final int NFTA_RULE_EXPRESSIONS = 4;
    private static final int NFTA_RULE_USERDATA = 7;
    private static final int NFTNL_UDATA_RULE_COMMENT = 0;
    private static final int NFTA_LIST_ELEM = 1;
    private static final int NFTA_EXPR_NAME = 1;
    private static final int NFTA_EXPR_DATA = 2;
    private static final int NFTA_MATCH_NAME = 1;
    private static final int NFTA_MATCH_INFO = 3;
    private static final int NFTA_TARGET_NAME = 1;
    private static final int NFTA_IMMEDIATE_DREG = 1;
    private static final int NFTA_IMMEDIATE_DATA = 2;
    private static final int NFT_REG_VERDICT = 0;
    private static final int NFTA_DATA_VERDICT = 2;
    private static final int NFTA_VERDICT_CODE = 1;
    private static final int NFTA_VERDICT_CHAIN = 2;
    private static final int NF_DROP = 0;
    private static final int NF_ACCEPT = 1;
    private static final int NFT_RETURN = -5;

    /** These expressions hold state that packets change, so only their names are used to compare rules. */
    private static final Set<String> STATEFUL = Set.of("quota", "last");

    static NftRule decode(Attributes rule) throws NetlinkException {
        String comment = rule.has(NFTA_RULE_USERDATA) ? commentIn(rule.bytes(NFTA_RULE_USERDATA)) : "";
        String target = "";
        ByteArrayOutputStream rest = new ByteArrayOutputStream();
        for (Attributes expression : expressionsOf(rule)) {
            String name = expression.string(NFTA_EXPR_NAME);
            if (!expression.has(NFTA_EXPR_DATA) || STATEFUL.contains(name)) {
                rest.writeBytes(name.getBytes(UTF_8));
                continue;
            }
            Attributes data = expression.nested(NFTA_EXPR_DATA);
            if (name.equals("match") && data.string(NFTA_MATCH_NAME).equals("comment")) {
                comment = data.string(NFTA_MATCH_INFO);
            } else if (name.equals("immediate") && data.be32(NFTA_IMMEDIATE_DREG) == NFT_REG_VERDICT) {
                target = targetOf(data.nested(NFTA_IMMEDIATE_DATA).nested(NFTA_DATA_VERDICT));
            } else if (!name.equals("counter")) {
                target = name.equals("target") ? data.string(NFTA_TARGET_NAME) : target;
                rest.writeBytes(name.getBytes(UTF_8));
                rest.writeBytes(expression.bytes(NFTA_EXPR_DATA));
            }
        }
        return new NftRule(rule.be64(NFTA_RULE_HANDLE), Rule.outline(rest.toByteArray(), comment, target));
    }

    /** Appends all that the rule holds to a request for a new one, and returns the request. */
    static Request copyContent(Attributes rule, Request into) throws NetlinkException {
        byte[] expressions = rule.bytes(NFTA_RULE_EXPRESSIONS);
        into.nested(NFTA_RULE_EXPRESSIONS, list -> list.header(expressions));
        return rule.has(NFTA_RULE_USERDATA) ? into.bytes(NFTA_RULE_USERDATA, rule.bytes(NFTA_RULE_USERDATA)) : into;
    }

    private static List<Attributes> expressionsOf(Attributes rule) throws NetlinkException {
        return rule.has(NFTA_RULE_EXPRESSIONS)
                ? rule.nested(NFTA_RULE_EXPRESSIONS).allNested(NFTA_LIST_ELEM)
                : List.of();
    }

    private static String targetOf(Attributes verdict) throws NetlinkException {
        return switch (verdict.be32(NFTA_VERDICT_CODE)) {
            case NF_DROP -> "DROP";
            case NF_ACCEPT -> "ACCEPT";
            case NFT_RETURN -> "RETURN";
            default -> verdict.has(NFTA_VERDICT_CHAIN) ? verdict.string(NFTA_VERDICT_CHAIN) : "";
        };
    }

    /**
     * Finds the comment that {@code nft} keeps in a rule's user data: type-length-value records that the kernel does
     * not check.
     */
    private static String commentIn(byte[] userData) {
        for (int at = 0; at + 2 <= userData.length; at += 2 + Byte.toUnsignedInt(userData[at + 1])) {
            if (userData[at] == NFTNL_UDATA_RULE_COMMENT) {
                int length = Math.min(Byte.toUnsignedInt(userData[at + 1]), userData.length - at - 2);
                return new String(userData, at + 2, length, UTF_8).replace("\0", "");
            }
        }
        return "";
    }
}
