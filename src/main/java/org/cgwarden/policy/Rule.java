package org.cgwarden.policy;

import org.cgwarden.model.Text;

/** Terms for some jobs. */
public record Rule(String name, ConfigLocation place, Match match, Terms terms) {
    public String title() {
        return "rule " + Text.quote(name);
    }
}
