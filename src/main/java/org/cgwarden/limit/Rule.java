package org.cgwarden.limit;

import org.cgwarden.model.Text;

/** Terms for some jobs. */
public record Rule(String name, Place place, Match match, Terms terms) {
    public String title() {
        return "rule " + Text.quote(name);
    }
}
