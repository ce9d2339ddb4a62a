package org.cgwarden.linux;

import java.lang.reflect.Proxy;
import org.cgwarden.model.Refusal;

/**
 * Handles signals through jdk.unsupported. It uses reflection, because javac's warning about a direct call cannot be
 * suppressed.
 */
public final class SignalHandlers {
    private SignalHandlers() {}

    /** The name has no SIG prefix. The handler runs on a thread of its own. */
    public static void on(String name, Runnable handler) {
        try {
            Class<?> signal = Class.forName("sun.misc.Signal");
            Class<?> handlerType = Class.forName("sun.misc.SignalHandler");
            Object proxy = Proxy.newProxyInstance(
                    handlerType.getClassLoader(), new Class<?>[] {handlerType}, (self, method, arguments) -> {
                        handler.run();
                        return null;
                    });
            signal.getMethod("handle", signal, handlerType)
                    .invoke(null, signal.getConstructor(String.class).newInstance(name), proxy);
        } catch (ReflectiveOperationException missing) {
            throw Refusal.ofNode(
                    "this Java cannot handle signals: use one that has the module jdk.unsupported", missing);
        }
    }
}
