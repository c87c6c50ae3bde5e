package io.nodeplane.core.net;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class AddressTest {
    @ParameterizedTest
    @CsvSource({
        "10.0.0.1, 10.0.0.1",
        "010.001.000.008, 10.1.0.8",
        "::ffff:10.0.0.1, 10.0.0.1",
        "FD00:0:0:0:0:0:0:01, fd00::1",
        "1:0:0:2:0:0:0:3, 1:0:0:2::3",
        "1:0:0:2:3:0:0:4, 1::2:3:0:0:4",
        "1:0:2:3:4:5:6:7, 1:0:2:3:4:5:6:7",
        "8000::, 8000::",
        "::, ::",
        "::102:304, ::1.2.3.4"
    })
    void printsAsTheKernelsToolsDo(String written, String canonical) {
        assertThat(IpAddress.parse(written)).hasToString(canonical);
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "",
                "1.2.3",
                "1.2.3.4.5",
                "1.2.3.256",
                "1.2.3.4294967297",
                "1..2.3",
                " 1.2.3.4",
                "localhost",
                "[::1]",
                "fe80::1%lo",
                "1::2::3",
                "1.2.3.4:80",
                "١.2.3.4"
            })
    void refusesWhatIsNoAddress(String text) {
        assertThatThrownBy(() -> IpAddress.parse(text)).hasMessageContaining("is not an IP address");
    }

    @ParameterizedTest
    @CsvSource({
        "' 10.1.2.3/8 ', 10.0.0.0/8",
        "1.2.3.4/0, 0.0.0.0/0",
        "1.2.3.4/32, 1.2.3.4/32",
        "fd00::ffff:1/112, fd00::ffff:0/112",
        "fd12:3456::1/20, fd12:3000::/20"
    })
    void aRangeLosesItsHostBits(String written, String canonical) {
        assertThat(Cidr.parse(written)).hasToString(canonical);
    }

    @ParameterizedTest
    @ValueSource(strings = {"10.0.0.0", "10.0.0.0/33", "::/129", "10.0.0.0/-1", "/8"})
    void refusesWhatIsNoRange(String text) {
        assertThatThrownBy(() -> Cidr.parse(text)).hasMessageContaining("is not a CIDR range");
    }

    @Test
    void aRangeHoldsNothingOfTheOtherFamily() {
        assertThat(Cidr.parse("0.0.0.0/0").contains(IpAddress.parse("::1"))).isFalse();
    }

    @Property(seed = "1")
    void textLeadsBackToTheSameAddress(@ForAll long high, @ForAll long low) {
        IpAddress address = new IpAddress(IpFamily.IPV6, high | 1L << 60, low);

        assertThat(IpAddress.parse(address.toString())).isEqualTo(address);
    }
}
