package io.nodeplane.core.net;

import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/**
 * A table of numbers in which each row is an address and a few values. A large cluster has half a million endpoints,
 * which take 12 bytes each this way and about 100 as objects.
 */
public final class AddressRows {
    private final IpFamily family;
    private final int width;
    private final int[] words;

    public AddressRows(IpFamily family, int rows, int valuesInARow) {
        this.family = family;
        this.width = valuesInARow + family.bits() / Integer.SIZE;
        this.words = new int[rows * width];
    }

    public int size() {
        return words.length / width;
    }

    public IpAddress address(int row) {
        int end = (row + 1) * width;
        return family == IpFamily.IPV4
                ? new IpAddress(family, 0, Integer.toUnsignedLong(words[end - 1]))
                : new IpAddress(family, longAt(end - 4), longAt(end - 2));
    }

    public void setAddress(int row, IpAddress address) {
        if (address.family() != family) {
            throw new IllegalArgumentException(address + " is not an " + family + " address");
        }
        int end = (row + 1) * width;
        words[end - 1] = (int) address.low();
        if (family == IpFamily.IPV6) {
            words[end - 2] = (int) (address.low() >>> Integer.SIZE);
            words[end - 3] = (int) address.high();
            words[end - 4] = (int) (address.high() >>> Integer.SIZE);
        }
    }

    public int value(int row, int column) {
        return words[row * width + column];
    }

    public void setValue(int row, int column, int value) {
        words[row * width + column] = value;
    }

    /** The last 32 bits of the row's address. */
    public int lowBits(int row) {
        return words[(row + 1) * width - 1];
    }

    /** A table with the same columns. */
    public AddressRows blank(int rows) {
        return new AddressRows(family, rows, width - family.bits() / Integer.SIZE);
    }

    public void copyTo(AddressRows other, int row, int otherRow, int count) {
        System.arraycopy(words, row * width, other.words, otherRow * width, count * width);
    }

    /** For how many rows the two tables agree, from these rows on. */
    public int equalRows(int row, AddressRows other, int otherRow) {
        int differing =
                Arrays.mismatch(words, row * width, words.length, other.words, otherRow * width, other.words.length);
        return differing < 0 ? size() - row : differing / width;
    }

    @Override
    public boolean equals(@Nullable Object other) {
        return other instanceof AddressRows that && family == that.family && Arrays.equals(words, that.words);
    }

    @Override
    public int hashCode() {
        return Arrays.hashCode(words);
    }

    private long longAt(int index) {
        return ((long) words[index] << Integer.SIZE) | Integer.toUnsignedLong(words[index + 1]);
    }
}
