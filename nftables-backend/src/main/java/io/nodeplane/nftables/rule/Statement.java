package io.nodeplane.nftables.rule;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.nodeplane.core.net.Cidr;
import io.nodeplane.core.net.IpFamily;
import io.nodeplane.netlink.Request;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.List;
import java.util.Optional;

/** A match or an action, or several in a row. A whole rule is a statement too. */
public record Statement(String text, List<Expression> expressions) {
    private static final int NFT_META_MARK = 3;
    private static final int NFT_META_IIFNAME = 6;
    private static final int IFNAMSIZ = 16;
    private static final int NFT_CT_STATE = 0;
    private static final int NFT_CT_STATUS = 2;
    private static final int CT_STATE_NEW = 8;
    private static final int IPS_DST_NAT = 0x20;
    private static final int NFTA_FIB_F_SADDR = 1;
    private static final int NFTA_FIB_F_DADDR = 2;
    private static final int RTN_LOCAL = 2;

    /** Matches every packet, and does nothing. */
    public static final Statement ALWAYS = new Statement("", List.of());

    public static final Statement IS_NEW = hasBit("ct state new", NFT_CT_STATE, CT_STATE_NEW);
    public static final Statement IS_TRANSLATED = hasBit("ct status dnat", NFT_CT_STATUS, IPS_DST_NAT);
    public static final Statement DROP = of("drop", Expression.verdict(Expression.NF_DROP, Optional.empty()));
    public static final Statement RETURN = of("return", Expression.verdict(Expression.NFT_RETURN, Optional.empty()));
    public static final Statement MASQUERADE = of("masquerade fully-random", Expression.masquerade());

    public static Statement jump(String chain) {
        return of("jump " + chain, Expression.verdict(Expression.NFT_JUMP, Optional.of(chain)));
    }

    public static Statement goTo(String chain) {
        return of("goto " + chain, Expression.verdict(Expression.NFT_GOTO, Optional.of(chain)));
    }

    public static Statement reject(IpFamily family) {
        return of("reject", Expression.reject(family));
    }

    public static Statement in(Selector key, NftSet set) {
        return new Statement(key.text() + " @" + set.name(), key.before(Expression.lookup(set)));
    }

    public static Statement in(Selector address, Cidr range) {
        return compared(address, true, range);
    }

    public static Statement notIn(Selector address, Cidr range) {
        return compared(address, false, range);
    }

    public static Statement notFromInterface(String name, boolean isPrefix) {
        byte[] bytes = name.getBytes(UTF_8);
        return of(
                "iifname != \"" + name + (isPrefix ? "*" : "") + '"',
                Expression.meta(0, NFT_META_IIFNAME),
                Expression.compare(false, isPrefix ? bytes : Arrays.copyOf(bytes, IFNAMSIZ)));
    }

    public static Statement toThisNode(IpFamily family) {
        return of(
                "fib daddr type local",
                Expression.addressType(family, NFTA_FIB_F_DADDR),
                Expression.compare(true, hostOrder(RTN_LOCAL)));
    }

    public static Statement fromThisNode(IpFamily family, boolean wanted) {
        return of(
                "fib saddr type " + (wanted ? "local" : "!= local"),
                Expression.addressType(family, NFTA_FIB_F_SADDR),
                Expression.compare(wanted, hostOrder(RTN_LOCAL)));
    }

    public static Statement lacksMark(int bit) {
        return of(
                "meta mark & " + hex(bit) + " == " + hex(0),
                Expression.meta(0, NFT_META_MARK),
                Expression.bitwise(0, hostOrder(bit), hostOrder(0)),
                Expression.compare(true, hostOrder(0)));
    }

    public static Statement setMark(int bit) {
        return editMark("|", ~bit, bit);
    }

    public static Statement flipMark(int bit) {
        return editMark("^", ~0, bit);
    }

    /** Translates to the address and port that the map has for the key. If it has none, the next rule follows. */
    public static Statement dnat(IpFamily family, Selector key, NftSet map) {
        return new Statement(
                "dnat " + Selector.keyword(family) + " to " + key.text() + " map @" + map.name(),
                key.before(Expression.lookup(map), Expression.dnat(family)));
    }

    /** Writes the map's address for the key into the packet. Conntrack does not learn of it. */
    public static Statement setDestination(IpFamily family, Selector key, NftSet map) {
        return setDestination(family, key.text() + " map @" + map.name(), key.before(Expression.lookup(map)));
    }

    public static Statement setDestination(IpFamily family, Selector address) {
        return setDestination(family, address.text(), address.before());
    }

    /** Adds the entry to a dynamic map. If the key is there, only its timeout starts again. */
    public static Statement update(NftSet map, Selector key, Selector data, int seconds) {
        return new Statement(
                "update @%s { %s timeout %ds : %s }".formatted(map.name(), key.text(), seconds, data.text()),
                key.then(data).before(Expression.update(map, key.words(), seconds)));
    }

    /** The kernel wants data to delete from a map, and ignores it. */
    public static Statement delete(NftSet map, Selector key, Selector data) {
        return new Statement(
                "delete @%s { %s : %s }".formatted(map.name(), key.text(), data.text()),
                key.then(data).before(Expression.delete(map, key.words())));
    }

    public Statement then(Statement next) {
        return new Statement((text + " " + next.text).strip(), Selector.concat(expressions, next.expressions));
    }

    @Override
    public String toString() {
        return text;
    }

    private static Statement setDestination(IpFamily family, String value, List<Expression> load) {
        return new Statement(
                Selector.destination(family).text() + " set " + value,
                Selector.concat(load, List.of(Expression.writeAddress(family, Selector.destinationOffset(family)))));
    }

    private static Statement compared(Selector address, boolean equal, Cidr range) {
        boolean single = range.prefixLength() == range.family().bits();
        return new Statement(
                address.text() + (equal ? " " : " != ") + (single ? range.base() : range),
                (single ? address : address.masked(range.mask()))
                        .before(Expression.compare(equal, range.base().bytes())));
    }

    private static Statement hasBit(String text, int key, int bit) {
        return of(
                text,
                Expression.ct(key),
                Expression.bitwise(0, hostOrder(bit), hostOrder(0)),
                Expression.compare(false, hostOrder(0)));
    }

    private static Statement editMark(String operator, int mask, int xor) {
        return of(
                "meta mark set meta mark " + operator + " " + hex(xor),
                Expression.meta(0, NFT_META_MARK),
                Expression.bitwise(0, hostOrder(mask), hostOrder(xor)),
                Expression.writeMeta(NFT_META_MARK));
    }

    private static Statement of(String text, Expression... expressions) {
        return new Statement(text, List.of(expressions));
    }

    private static byte[] hostOrder(int value) {
        return Request.hostOrder(4).putInt(value).array();
    }

    private static String hex(int value) {
        return "0x" + HexFormat.of().toHexDigits(value);
    }
}
