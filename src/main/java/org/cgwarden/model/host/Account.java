package org.cgwarden.model.host;

import java.util.List;
import java.util.Set;

/** A user as the name service knows them. {@code groups} holds names, {@code gids} the same groups as numbers. */
public record Account(String name, Uid uid, long gid, List<Long> gids, Set<String> groups, String home) {}
