/** Options and access rules that several commands share. */
package org.cgwarden.cli.common;
