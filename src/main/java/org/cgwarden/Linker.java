package org.cgwarden;

import java.lang.invoke.LambdaConversionException;
import java.lang.invoke.LambdaMetafactory;
import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodHandles.Lookup;
import java.lang.invoke.MethodType;
import java.util.regex.Pattern;
import org.objectweb.asm.ClassReader;
import org.objectweb.asm.Handle;
import org.objectweb.asm.Opcodes;
import org.objectweb.asm.tree.AbstractInsnNode;
import org.objectweb.asm.tree.ClassNode;
import org.objectweb.asm.tree.InvokeDynamicInsnNode;
import org.objectweb.asm.tree.MethodInsnNode;
import org.objectweb.asm.tree.MethodNode;

/**
 * Loads the classes that a class calls, and generates the classes of its lambdas, without running its code. A JVM
 * archives only classes that it has loaded or generated. Without this, an agent takes twice as long to end the first
 * job that runs out of memory.
 */
final class Linker {
    /** The whole archive counts as resident memory, so the larger libraries stay out as far as they can. */
    private static final Pattern ON_A_KILLS_PATH = Pattern.compile("java/util/|com/google/common/");

    private final Lookup caller;

    private Linker(Lookup caller) {
        this.caller = caller;
    }

    static void linkAllIn(Class<?> type, byte[] classFile)
            throws ReflectiveOperationException, LambdaConversionException {
        Linker linker = new Linker(MethodHandles.privateLookupIn(type, MethodHandles.lookup()));
        ClassNode code = new ClassNode();
        new ClassReader(classFile).accept(code, ClassReader.SKIP_DEBUG);
        for (MethodNode method : code.methods) {
            for (AbstractInsnNode instruction : method.instructions) {
                if (instruction instanceof InvokeDynamicInsnNode site
                        && site.bsm.getName().equals("metafactory")) {
                    linker.link(site);
                } else if (instruction instanceof MethodInsnNode call
                        && ON_A_KILLS_PATH.matcher(call.owner).lookingAt()) {
                    linker.loadWithNest(call.owner);
                }
            }
        }
    }

    private void link(InvokeDynamicInsnNode site) throws ReflectiveOperationException, LambdaConversionException {
        LambdaMetafactory.metafactory(
                caller,
                site.name,
                signature(site.desc),
                signature(site.bsmArgs[0]),
                find((Handle) site.bsmArgs[1]),
                signature(site.bsmArgs[2]));
    }

    private MethodHandle find(Handle method) throws ReflectiveOperationException {
        Class<?> owner = load(method.getOwner());
        MethodType type = signature(method.getDesc());
        return switch (method.getTag()) {
            case Opcodes.H_INVOKESTATIC -> caller.findStatic(owner, method.getName(), type);
            case Opcodes.H_NEWINVOKESPECIAL -> caller.findConstructor(owner, type);
            default -> caller.findVirtual(owner, method.getName(), type);
        };
    }

    private MethodType signature(Object descriptor) {
        return MethodType.fromMethodDescriptorString(
                descriptor.toString(), caller.lookupClass().getClassLoader());
    }

    private Class<?> load(String internalName) throws ClassNotFoundException {
        return Class.forName(
                internalName.replace('/', '.'), false, caller.lookupClass().getClassLoader());
    }

    @SuppressWarnings("ReturnValueIgnored") // Listing them loads them.
    private void loadWithNest(String internalName) throws ClassNotFoundException {
        load(internalName).getNestMembers();
    }
}
