package org.cgwarden.linux.network;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.net.InetAddresses;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import org.cgwarden.model.host.Pid;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class TcpConnectionTest {
    @Test
    void theClientOfALocalConnectionIsFoundByBothItsEnds() throws IOException {
        InetAddress loopback = InetAddresses.forString("127.0.0.1");
        try (ServerSocket server = new ServerSocket(0, 1, loopback);
                Socket client = new Socket(loopback, server.getLocalPort())) {
            String ends = "127.0.0.1 " + client.getLocalPort() + " %s " + server.getLocalPort();

            String socket = parsed(ends.formatted("127.0.0.1")).clientsSocket().orElseThrow();

            ProcessHandle self = ProcessHandle.current();
            assertThat(TcpConnection.isHeldBy(socket, new Pid((int) self.pid())))
                    .isTrue();
            assertThat(TcpConnection.isHeldBy(socket, new Pid(1))).isFalse();
            assertThat(parsed(ends.formatted("127.0.0.2")).clientsSocket()).isEmpty();
        }
    }

    @Test
    void anAddressMayNameItsLink() {
        assertThat(parsed("fe80::1%gone0 4000 fe80::2%gone0 22")).isEqualTo(parsed("fe80::1 4000 fe80::2 22"));
    }

    @ParameterizedTest
    @ValueSource(strings = {"", "unknown", "UNKNOWN 65535 UNKNOWN 65535", "localhost 1 ::1 2", "::1 65536 ::1 22"})
    void anythingButTwoAddressesWithPortsIsUnknown(String text) {
        assertThat(TcpConnection.parse(text)).isEmpty();
    }

    private static TcpConnection parsed(String text) {
        return TcpConnection.parse(text).orElseThrow();
    }
}
