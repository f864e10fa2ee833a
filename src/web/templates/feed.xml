<?xml version="1.0" encoding="utf-8"?>
<feed xmlns="http://www.w3.org/2005/Atom">
  <id>{{ own.href }}</id>
  <title>{{ own.title }}</title>
  {% if !config.description.is_empty() -%}
  <subtitle>{{ config.description }}</subtitle>
  {% endif -%}
  <updated>{{ updated }}</updated>
  <link rel="self" type="application/atom+xml" href="{{ own.href }}"/>
  <link rel="alternate" type="text/html" href="{{ page_url }}"/>
  <generator>pdc-gateway</generator>
  {% for entry in entries -%}
  <entry>
    <id>{{ entry.id }}</id>
    <title type="text">{{ entry.post.title }}</title>
    <link rel="alternate" type="text/html" href="{{ entry.href }}"/>
    <updated>{{ entry.updated }}</updated>
    <author><name>{{ entry.site.served.title() }}</name><uri>{{ entry.site.href }}</uri></author>
    {% for label in entry.post.categories.iter().chain(entry.post.tags.iter()) -%}
    <category term="{{ label }}"/>
    {% endfor -%}
    {% if !entry.post.description.is_empty() -%}
    <summary type="text">{{ entry.post.description }}</summary>
    {% endif -%}
  </entry>
  {% endfor -%}
</feed>
